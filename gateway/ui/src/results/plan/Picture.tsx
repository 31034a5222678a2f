import { useMediaQuery } from "@mantine/hooks";
import { Cpu, Database } from "lucide-react";

import { Graph, type GraphEdge, type GraphNode } from "../../graph/Graph";
import { bytes, counted } from "../../parts/words";
import classes from "./Plan.module.css";
import type { SourceUse, Stage } from "./stages";

export const moved = (amount: { rows: number; bytes: number }) =>
  `${counted(amount.rows, "row")}, ${bytes(amount.bytes)}`;

export const tint = (colour = "gray") => ({
  background: `var(--mantine-color-${colour}-light)`,
  color: `var(--mantine-color-${colour}-light-color)`,
});

const [TOP, LINE, EDGES] = [24, 20, 10];

function nodeOf({ id, scan, steps }: Stage, sources: SourceUse[]): GraphNode {
  const lines = scan
    ? [{ text: scan.table, title: scan.statement, rows: undefined }]
    : steps.map(({ operation, detail, rows }) => ({
        text: operation,
        title: detail ?? undefined,
        rows: rows ?? undefined,
      }));
  const Icon = scan ? Database : Cpu;
  const content = (
    <>
      <div className={classes.place} style={tint(scan && sources.find(({ name }) => name === scan.source)?.colour)}>
        <Icon size={12} aria-hidden />
        <span>{scan ? `In ${scan.source}` : "In the gateway"}</span>
      </div>
      {lines.map(({ text, title, rows }, index) => (
        <div key={index} className={classes.step} title={title}>
          <span>{text}</span>
          {rows !== undefined && <small>{counted(rows, "row")}</small>}
        </div>
      ))}
    </>
  );
  const longest = Math.max(
    ...lines.map(({ text, rows }) => text.length + (rows === undefined ? 0 : counted(rows, "row").length)),
  );
  return {
    id,
    content,
    width: Math.min(Math.max(longest * 7.4 + 30, 130), 280),
    height: TOP + lines.length * LINE + EDGES,
  };
}

interface PictureProps {
  stages: Stage[];
  sources: SourceUse[];
  hasRun: boolean;
}

export function Picture({ stages, sources, hasRun }: PictureProps) {
  const isNarrow = useMediaQuery("(max-width: 48em)", false, { getInitialValueInEffect: false });
  const most = Math.max(1, ...stages.map(({ scan }) => scan?.bytes ?? 0));
  const edgeOf = ({ id: from, scan }: Stage, to: string): GraphEdge =>
    scan && hasRun ? { from, to, label: moved(scan), weight: scan.bytes / most } : { from, to, dashed: !hasRun };
  const nodes = stages.map((stage) => nodeOf(stage, sources));
  const edges = stages.flatMap(({ id, inputs }) => inputs.map((input) => edgeOf(input, id)));
  // Where a source did all the work, its rows still need somewhere to go.
  const last = stages.at(-1);
  if (last?.scan) {
    nodes.push(nodeOf({ id: "answer", steps: [{ operation: "Pass on", inputs: [] }], inputs: [] }, sources));
    edges.push(edgeOf(last, "answer"));
  }
  const leaves = stages.filter(({ inputs }) => inputs.length === 0).length;
  const height = isNarrow ? 300 : Math.min(Math.max(leaves * 60 + 50, 170), 520);
  return <Graph label="The plan" direction={isNarrow ? "BT" : "LR"} {...{ nodes, edges, height }} />;
}
