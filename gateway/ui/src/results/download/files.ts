// An answer as a file, from rows that are at hand.
import type { Cell, Table } from "../answer";
import { cellsOf } from "../reading/json";
import { pause } from "../reading/pause";

const SLICE = 2000;

/** Whether a spreadsheet would run the text. A signed number and a telephone number are left as they are. */
const isFormula = (text: string) => /^ *([=@\t\r]|\+(?![0-9 .()-]*$)|-(?![0-9.]*$))/.test(text);

/** The gateway's rules: NULL is an empty field, empty text is `""`, and a formula gets a `'` before it. */
function field(cell: Cell, isText: boolean): string {
  if (cell === null) return "";
  const text = isText && isFormula(cell) ? `'${cell}` : cell;
  return text === "" || /[,"\n\r;\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

async function written(rows: string[], write: (slice: string[], from: number) => string): Promise<Blob[]> {
  const parts = [];
  for (let from = 0; from < rows.length; from += SLICE) {
    parts.push(new Blob([write(rows.slice(from, from + SLICE), from)]));
    await pause();
  }
  return parts;
}

/** `isAllText` is for SPARQL, where a literal of any type may hold any text. */
export async function csvOf({ columns, rows }: Table, isAllText = false): Promise<Blob> {
  const isText = columns.map(({ type }) => isAllText || type === "text" || type === "union");
  const line = (row: string) => `${cellsOf(row).map((cell, at) => field(cell, isText[at] ?? true))}\n`;
  const head = `${columns.map(({ name }) => field(name, true))}\n`;
  return new Blob([head, ...(await written(rows, (slice) => slice.map(line).join("")))]);
}

export async function jsonOf({ columns, rows }: Table, queryId?: string): Promise<Blob> {
  const head = `{"query_id":${JSON.stringify(queryId ?? null)},"columns":${JSON.stringify(columns)},"rows":[`;
  return new Blob([head, ...(await written(rows, (slice, from) => (from ? "," : "") + slice.join())), "]}\n"]);
}
