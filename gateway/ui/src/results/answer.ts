export interface Column {
  name: string;
  type: string;
}

/** A value's exact text, as CSV has it, or null for NULL. No value is ever held as a JavaScript number. */
export type Cell = string | null;

export interface Table {
  columns: Column[];
  /** Each is the text of a JSON array, which `cellsOf` reads. The list grows while the query runs. */
  rows: string[];
}

export interface Answer {
  table?: Table;
  /** An answer to SPARQL, as it came. */
  document?: string;
}

export const isNumeric = ({ type }: Column): boolean =>
  /^(tinyint|smallint|integer|bigint|real|double|decimal|number)\b/.test(type);

export const isTemporal = ({ type }: Column): boolean => /^(date|timestamp|timestamptz)$/.test(type);

export const isNested = ({ type }: Column): boolean => /^(list|struct|map)\b/.test(type);
