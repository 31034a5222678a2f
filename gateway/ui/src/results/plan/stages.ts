import type { Schema } from "../../api/types";

type Step = Schema<"Step">;
type Scan = Schema<"Scan">;

/** A box of the picture: one read of a source, or steps of the gateway that follow one another. */
export interface Stage {
  id: string;
  scan?: Scan;
  /** In the order that rows pass through them. */
  steps: Step[];
  inputs: Stage[];
}

/** It passes its rows on unchanged, and the notes of the read that it narrows tell of it. */
const UNDRAWN = "Collect join keys";

/** Every stage, each after its inputs. */
export function stagesOf(plan: Step[], scans: Scan[]): Stage[] {
  const stages: Stage[] = [];
  const visit = (index: number): Stage[] => {
    const step = plan[index];
    if (!step) return [];
    const inputs = step.inputs.flatMap(visit);
    const [only, other] = inputs;
    if (step.operation === UNDRAWN && !other) return inputs;
    if (only && !other && !only.scan) return (only.steps.push(step), inputs);
    const stage = { id: `${index}`, scan: scans[step.scan ?? -1], steps: [step], inputs };
    return (stages.push(stage), [stage]);
  };
  visit(0);
  return stages;
}

const COLOURS = ["teal", "violet", "orange", "pink", "indigo", "green"];

/** What was taken from each source, in the order of their first reads. */
export function sourcesOf(scans: Scan[]) {
  return [...new Set(scans.map(({ source }) => source))].map((name, index) => {
    const own = scans.filter(({ source }) => source === name);
    const total = (of: "rows" | "bytes") => own.reduce((sum, scan) => sum + scan[of], 0);
    return { name, scans: own, rows: total("rows"), bytes: total("bytes"), colour: COLOURS[index % COLOURS.length] };
  });
}

export type SourceUse = ReturnType<typeof sourcesOf>[number];
