// Which of a source's `PATTERN.option` settings hold for a file. The rules are those of the files connector.
import type { Schema } from "../api/types";

export interface Name {
  schema: string;
  name: string;
}

export function splitKey(whole: string): { pattern: string; key: string } {
  const dot = whole.lastIndexOf(".");
  return { pattern: whole.slice(0, Math.max(dot, 0)), key: whole.slice(dot + 1) };
}

/** A pattern without a dot is never tried on the schema. */
export function matches(pattern: string, { schema, name }: Name): boolean {
  const source = pattern.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", ".");
  const expression = new RegExp(`^${source.replace(/\*+/g, ".*")}$`, "isu");
  return expression.test(name) || (pattern.includes(".") && expression.test(`${schema}.${name}`));
}

/** Patterns have no escape, so `?` stands for a star, and for what a list would split at or trim. */
export const literally = (name: string): string => name.replace(/[*,]|^\s|\s$/g, "?");

export const patternOf = ({ schema, name }: Name): string => literally(`${schema}.${name}`);

function nameOf(path: string): Name {
  const parts = path.replace(/\/$/, "").split("/");
  return { schema: parts.slice(0, -1).join("/") || "public", name: parts.at(-1) ?? "" };
}

/** All that a pattern can mean the dataset by. The first is the one that the fewest other files share. */
export function namesOf({ path: given, sheet }: Pick<Schema<"Dataset">, "path" | "sheet">): [Name, ...Name[]] {
  const path = given ?? "";
  if (path === "" || path.endsWith("/")) return [nameOf(path)];
  const stem = path.replace(/\.[^./]*(\.(gz|gzip|zst|zstd|bz2|xz))?$/i, "");
  const folders = path.split("/").slice(0, -1);
  const end = folders.findIndex((own, depth) => own.includes("=") || (depth > 0 && /^[\d-]*$/.test(own)));
  const folder = folders.length ? [nameOf(folders.slice(0, end < 0 ? undefined : end).join("/"))] : [];
  const ofFile: [Name, ...Name[]] = [nameOf(path), nameOf(stem), ...folder];
  return sheet == null ? ofFile : [{ schema: stem, name: sheet }, ...ofFile];
}

export interface Override {
  /** Empty if it holds for the whole source. */
  pattern: string;
  value: string;
}

/** Of two patterns that match, the longer wins. */
export function overrideOf(options: Record<string, string>, names: Name[], key: string): Override | undefined {
  const length = ({ pattern }: Override) => new TextEncoder().encode(pattern).length;
  return Object.entries(options)
    .map(([whole, value]) => ({ ...splitKey(whole), value }))
    .filter((own) => own.key === key && (!own.pattern || names.some((name) => matches(own.pattern, name))))
    .sort((a, b) => length(a) - length(b))
    .at(-1);
}

/** What `text_columns` knows a column by, which is after the dataset's name and not its file's. */
export function columnName(dataset: Schema<"Dataset">, column: string): Name {
  const whole = dataset.name.slice(dataset.source.length + 1);
  const schema = namesOf(dataset).find((own) => whole.startsWith(`${own.schema}.`))?.schema ?? "public";
  return { schema, name: `${whole.slice(schema.length + 1)}.${column}` };
}

export const itemsOf = (list = ""): string[] =>
  list
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
