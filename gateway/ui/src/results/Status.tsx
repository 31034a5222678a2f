import { Anchor, Badge, Group, Loader, Text, Tooltip, VisuallyHidden } from "@mantine/core";
import { EyeOff } from "lucide-react";
import { Link } from "react-router";

import type { Schema } from "../api/types";
import { to } from "../parts/links";
import { counted, duration } from "../parts/words";
import { isExplained } from "./plan/Explained";
import type { Outcome } from "./useRun";

function summary({ state, table, rowCount, milliseconds, isCapped }: Outcome): string {
  const [rows, time] = [counted(rowCount, "row"), duration(milliseconds)];
  if (state === "running") return rowCount ? `${rows} so far, ${time}` : `Running, ${time}`;
  if (state === "done" && table && isExplained(table)) return `Explained in ${time}`;
  if (state === "done") return `${table ? rows : "Answered"} in ${time}`;
  return `${state === "failed" ? "Failed" : isCapped ? "Stopped" : "Cancelled"} after ${time}`;
}

/** How a run stands, and what was masked in it, which an alias or a function can hide from the grid. */
export function Status({ run, receipt }: { run: Outcome; receipt?: Schema<"Receipt"> }) {
  const isRunning = run.state === "running";
  const masked = receipt?.columns.filter((use) => use.masked).map((use) => `${use.dataset}.${use.name}`) ?? [];
  return (
    <Group gap="xs" flex="1 1 auto" justify="flex-end">
      {masked.length > 0 && (
        <Tooltip label={`A policy masks ${masked.join(", ")}`} multiline maw={360}>
          <Badge color="orange" tabIndex={0} leftSection={<EyeOff size={11} aria-hidden />}>
            {counted(masked.length, "masked column")}
          </Badge>
        </Tooltip>
      )}
      {isRunning && <Loader size={14} aria-hidden />}
      {/* A count that ticks would be read aloud without end. */}
      {isRunning && (
        <Text c="dimmed" style={{ fontVariantNumeric: "tabular-nums" }}>
          {summary(run)}
        </Text>
      )}
      <Text role="status" c="dimmed">
        {isRunning ? <VisuallyHidden>The query is running</VisuallyHidden> : summary(run)}
      </Text>
      {run.queryId && !isRunning && (
        <Anchor component={Link} to={to.receipt(run.queryId)}>
          Receipt
        </Anchor>
      )}
    </Group>
  );
}
