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

/** Whether it says that no table came of what it is about. */
export const lacksTable = (message: string): boolean =>
  /^(left out|no file or table|its parts differ|it has no tables|it is kept as a raw file)/.test(message);

/** Whether it is about a pattern, and not a file. */
export const matchesNothing = (message: string): boolean => message.startsWith("no file");
