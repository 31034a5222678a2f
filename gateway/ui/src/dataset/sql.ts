import type { Schema } from "../api/types";
import { quoted } from "../workbench/catalog/names";

export const FIRST_ROWS = 100;

/** The table's name is as SQL takes it. */
export const firstRows = (table: string): string => `SELECT *\nFROM ${table}\nLIMIT ${FIRST_ROWS}`;

/** The aliases tell a table from itself, where its key points back to it. */
export function joinOf({ from, to }: Schema<"Relationship">): string {
  const pairs = from.columns.map((column, index) => `a.${quoted(column)} = b.${quoted(to.columns[index] ?? "")}`);
  return firstRows(`${from.sql_name} AS a\nJOIN ${to.sql_name} AS b\n  ON ${pairs.join("\n  AND ")}`);
}
