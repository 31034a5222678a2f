import { Alert } from "@mantine/core";
import { CircleAlert, TriangleAlert } from "lucide-react";

import { explain } from "../api/problem";
import { bytes, counted, number } from "../parts/words";
import { CAP } from "./reading/rows";
import type { Outcome } from "./useRun";

function reasonOf({ error, isCapped, rowCount }: Outcome): string {
  const rows = counted(rowCount, "row");
  if (error) return `The query failed after ${rows}. ${explain(error)}`;
  if (!isCapped) return `The query was cancelled after ${rows}.`;
  const cap = `${number(CAP.rows)} rows or ${bytes(CAP.bytes)}`;
  return `This page holds up to ${cap}, so the query was stopped after ${rows}. Narrow it, or download all its rows.`;
}

/** Stands above rows that are not the whole answer. */
export function Shortfall({ run }: { run: Outcome }) {
  if (run.state !== "failed" && run.state !== "cancelled") return null;
  const [color, Icon] = run.error ? ["red", CircleAlert] : ["yellow", TriangleAlert];
  return (
    <Alert color={color} icon={<Icon size={18} />} radius={0} py="xs" flex="none" style={{ overflowWrap: "anywhere" }}>
      <b>This answer is incomplete.</b> {reasonOf(run)}
    </Alert>
  );
}
