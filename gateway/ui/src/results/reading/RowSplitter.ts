import type { Schema } from "../../api/types";
import type { Table } from "../answer";
import { Nesting } from "./json";

/** Splits the rows off the gateway's JSON answer, wherever its pieces happen to end. */
export class RowSplitter {
  /** There once the columns have come. It holds only rows that have come in full. */
  table?: Table;
  private readonly nesting = new Nesting();
  /** The beginning of the answer or of a row, whose end is yet to come. */
  private pending = "";
  /** What follows the rows. */
  private tail?: string;

  push(text: string): void {
    if (this.tail !== undefined) {
      this.tail += text;
      return;
    }
    let start = 0;
    for (let at = this.nesting.next(text, 0); at >= 0; at = this.nesting.next(text, at + 1)) {
      const { depth } = this.nesting;
      if (depth > 2) continue;
      const piece = this.pending + text.slice(start, at + 1);
      if (!this.table) {
        if (text[at] !== "[" || !piece.endsWith('"rows":[')) continue;
        this.table = { columns: (JSON.parse(`${piece}]}`) as Schema<"QueryAnswer">).columns, rows: [] };
      } else if (depth === 1) {
        this.tail = text.slice(at + 1);
        return;
      } else if (text[at] === "]") this.table.rows.push(piece);
      [this.pending, start] = ["", at + 1];
    }
    this.pending += text.slice(start);
  }

  /** The gateway closes the object only after a query's last row. */
  get isWhole(): boolean {
    return this.tail?.trim() === "}";
  }

  /** Why the gateway stopped, once it has said so in full. */
  get problem(): Schema<"Problem"> | undefined {
    const json = this.tail && /^,\n"error":([^\n]+)\n/.exec(this.tail)?.[1];
    return json ? (JSON.parse(json) as Schema<"Problem">) : undefined;
  }
}
