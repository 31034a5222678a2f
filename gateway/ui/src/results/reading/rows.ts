import { Problem } from "../../api/problem";
import type { Table } from "../answer";
import { pause } from "./pause";
import { RowSplitter } from "./RowSplitter";

/** The most of an answer that a page holds. */
export const CAP = { rows: 1_000_000, bytes: 200_000_000 };

/** The milliseconds of reading after which the page has its turn. */
const TURN = 10;

export const broken = () =>
  new Problem({ code: "unreachable", status: 0, detail: "the connection broke before the answer was complete" });

/** Reads the gateway's JSON answer, and tells of the rows so far. Throws a `Problem` if it was cut short. */
export async function readRows(
  body: ReadableStream<Uint8Array>,
  onRows: (table: Table) => void,
  cap = CAP,
): Promise<"whole" | "capped"> {
  const [reader, decoder, splitter] = [body.getReader(), new TextDecoder(), new RowSplitter()];
  let [bytes, turn] = [0, performance.now()];
  try {
    for (;;) {
      const { value } = await reader.read().catch(() => ({ value: undefined }));
      if (!value) {
        if (splitter.isWhole) return "whole";
        throw broken();
      }
      bytes += value.length;
      splitter.push(decoder.decode(value, { stream: true }));
      const { table, problem, isWhole } = splitter;
      const dropped = table?.rows.splice(cap.rows).length;
      if (table) onRows(table);
      if (problem) throw new Problem(problem);
      if (dropped || (bytes > cap.bytes && !isWhole)) return "capped";
      if (performance.now() - turn > TURN) turn = await pause().then(() => performance.now());
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
}
