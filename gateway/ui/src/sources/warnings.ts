// A harvest's warnings read `schema.table: message`.
import type { Schema } from "../api/types";
import type { Source } from "./source";

export function splitWarning(warning: string): { table?: string; message: string } {
  const [, table, message = warning] = /^(.*?\..*?): (.*)$/s.exec(warning) ?? [];
  return { table, message };
}

export function warningsAbout(source: Source, dataset: Schema<"DatasetSummary">): string[] {
  const start = `${dataset.name.slice(dataset.source.length + 1)}: `;
  return (source.warnings ?? []).filter((own) => own.startsWith(start)).map((own) => own.slice(start.length));
}
