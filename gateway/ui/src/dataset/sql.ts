import type { Schema } from "../api/types";
import { firstRows, quoted } from "../parts/sql";

/** The aliases tell a table from itself, where its key points back to it. */
export function joinOf({ from, to }: Schema<"Relationship">): string {
  const pairs = from.columns.map((column, index) => `a.${quoted(column)} = b.${quoted(to.columns[index] ?? "")}`);
  return firstRows(`${from.sql_name} AS a\nJOIN ${to.sql_name} AS b\n  ON ${pairs.join("\n  AND ")}`);
}
export { FIRST_ROWS } from "../parts/sql";
