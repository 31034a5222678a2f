import type { Outcome } from "../useRun";
import { askAgain } from "./again";
import { type Choice, DownloadMenu } from "./DownloadMenu";
import { csvOf, jsonOf } from "./files";

const FORMATS = [
  ["CSV", "text/csv"],
  ["JSON", "application/json"],
  ["Parquet", "application/vnd.apache.parquet"],
] as const;

function choice(
  label: string,
  make: (signal: AbortSignal) => Promise<BlobPart>,
  extension = label.toLowerCase(),
): Choice {
  const stamp = () => new Date().toISOString().slice(0, 19).replace(/[T:]/g, "-");
  return { label, make: async (signal) => new File([await make(signal)], `vlake-${stamp()}.${extension}`) };
}

function atHand({ state, table, document, queryId }: Outcome): Choice[] {
  if (state !== "done") return [];
  if (!table) return document ? [choice("Turtle", async () => document, "ttl")] : [];
  return [
    choice("CSV", () => csvOf(table, !!document)),
    choice("JSON", async () => document ?? jsonOf(table, queryId)),
  ];
}

function byAsking({ state, ask, queryId }: Outcome): Choice[] {
  if (!ask || !queryId || state === "running") return [];
  const formats = FORMATS.filter(([label]) => state !== "done" || label === "Parquet");
  return formats.map(([label, accept]) => choice(label, (signal) => askAgain(ask, accept, signal)));
}

/** Saves an answer, and only ever the whole of one. */
export function Download({ run }: { run: Outcome }) {
  const groups = [
    { title: "From the answer that is shown", choices: atHand(run) },
    { title: "All rows, by running the query again", choices: byAsking(run) },
  ];
  return <DownloadMenu groups={groups} size="xs" />;
}
