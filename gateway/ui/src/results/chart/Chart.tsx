import type { Table } from "../answer";

export function Chart({ count }: { table: Table; count: number }) {
  return count;
}
