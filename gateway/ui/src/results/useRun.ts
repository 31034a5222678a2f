import { useCallback, useEffect, useMemo, useRef, useState } from "react";

import { Problem } from "../api/problem";
import { fetchReceipt, queryIdOf } from "../api/receipts";
import type { Answer } from "./answer";
import type { Ask } from "./ask";
import { broken, readRows } from "./reading/rows";
import { sparqlTable } from "./reading/sparql";

export interface Outcome extends Answer {
  /** Only with `done` are the rows the whole answer. */
  state: "idle" | "running" | "done" | "failed" | "cancelled";
  error?: Problem;
  queryId?: string;
  rowCount: number;
  milliseconds: number;
  /** It was cancelled because the answer is more than a page holds. */
  isCapped?: boolean;
  ask?: Ask;
  /** Tells one run from the next. */
  serial: number;
}

export interface Run extends Outcome {
  /** Cancels the run before it. It never rejects, and its identity is stable, as is that of `cancel`. */
  start: (ask: Ask) => Promise<Outcome>;
  cancel: () => void;
}

/** The milliseconds between two drawings of a run in progress. */
const TICK = 100;

/** Fills in `outcome` as the answer comes. */
async function read(response: Response, outcome: Outcome): Promise<void> {
  const type = response.headers.get("content-type") ?? "";
  outcome.queryId = queryIdOf(response);
  if (type.startsWith("application/json") && response.body) {
    const end = await readRows(response.body, (table) => (outcome.table = table));
    outcome.isCapped = end === "capped";
    return;
  }
  const text = await response.text().catch(() => Promise.reject(broken()));
  const hasRows = type.startsWith("application/sparql-results+json");
  if (!hasRows && !type.startsWith("text/turtle"))
    throw new Error(`the answer's type, '${type}', is not the gateway's`);
  outcome.table = hasRows ? sparqlTable(text) : undefined;
  outcome.document = text;
}

/** A browser may drop the last bytes before a broken connection, and the gateway's reason with them. The receipt has it too. */
async function reason(error: unknown, queryId: string | undefined, signal: AbortSignal): Promise<Problem> {
  if (!(error instanceof Problem)) {
    return new Problem({ code: "unreadable", status: 0, detail: error instanceof Error ? error.message : `${error}` });
  }
  if (error.code !== "unreachable" || !queryId) return error;
  const receipt = await fetchReceipt(queryId, AbortSignal.any([signal, AbortSignal.timeout(5000)])).catch(() => {});
  return receipt?.error && receipt.state === "failed" ? new Problem({ ...receipt.error, status: 0 }) : error;
}

/** One query at a time, with its rows as they come. Unmounting cancels it. */
export function useRun(): Run {
  const [shown, show] = useState<Outcome>({ state: "idle", rowCount: 0, milliseconds: 0, serial: 0 });
  const latest = useRef<{ control: AbortController; serial: number }>(undefined);
  const cancel = useCallback(() => latest.current?.control.abort(), []);

  const start = useCallback(
    async (ask: Ask) => {
      cancel();
      const [control, serial, began] = [new AbortController(), (latest.current?.serial ?? 0) + 1, performance.now()];
      latest.current = { control, serial };
      const outcome: Outcome = { state: "running", rowCount: 0, milliseconds: 0, ask, serial };
      const publish = () => {
        const now = { ...outcome, rowCount: outcome.table?.rows.length ?? 0, milliseconds: performance.now() - began };
        if (latest.current?.serial === serial) show(now);
        return now;
      };
      publish();
      const ticks = setInterval(publish, TICK);
      try {
        // Of two starts in one turn, as React's strict mode makes, only the second reaches the gateway.
        await Promise.resolve();
        control.signal.throwIfAborted();
        await read(await ask(control.signal), outcome);
        outcome.state = outcome.isCapped ? "cancelled" : "done";
      } catch (error) {
        if (!control.signal.aborted) outcome.error = await reason(error, outcome.queryId, control.signal);
        outcome.state = outcome.error ? "failed" : "cancelled";
      }
      clearInterval(ticks);
      if (outcome.state !== "done") control.abort();
      return publish();
    },
    [cancel],
  );

  const isMounted = useRef(false);
  useEffect(() => {
    isMounted.current = true;
    return () => {
      isMounted.current = false;
      // Strict mode mounts again at once.
      queueMicrotask(() => isMounted.current || cancel());
    };
  }, [cancel]);

  return useMemo(() => ({ ...shown, start, cancel }), [shown, start, cancel]);
}
