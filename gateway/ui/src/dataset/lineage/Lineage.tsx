import { Box, SegmentedControl, Select, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Workflow } from "lucide-react";

import { api, body } from "../../api/client";
import type { Schema } from "../../api/types";
import { Graph } from "../../graph/Graph";
import { Card } from "../../parts/Page";
import { Empty, Loaded, Warnings } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { counted, number } from "../../parts/words";
import { ColumnPicker } from "../ColumnPicker";
import { Inline } from "../Inline";
import { LineageList } from "./LineageList";
import { drawn, staleness } from "./nodes";
import { byDistance, columnsOf } from "./walk";

/** More than this takes long to lay out, and cannot be read. */
const MOST_NODES = 60;
const MOST_EDGES = 300;
const DIRECTIONS = [
  { value: "up", label: "Upstream" },
  { value: "both", label: "Both" },
  { value: "down", label: "Downstream" },
];
const DEPTHS = [1, 2, 3, 5, 10].map((steps) => ({ value: `${steps}`, label: counted(steps, "step") }));

/** The root is a dataset's id, or `views.NAME`. */
export function Lineage({ root, columns }: { root: string; columns: string[] }) {
  const [side, setSide] = useParam("direction");
  const [steps, setSteps] = useParam("depth");
  const [column, setColumn] = useParam("column");
  const direction = DIRECTIONS.find(({ value }) => value === side)?.value ?? "both";
  const depth = DEPTHS.find(({ value }) => value === steps)?.value ?? null;
  const query = { direction, depth: depth ? Number(depth) : undefined, column: column ?? undefined };
  const lineage = useQuery({
    queryKey: ["dataset", root, "lineage", query],
    queryFn: ({ signal }) =>
      body(api.GET("/v1/datasets/{dataset}/lineage", { params: { path: { dataset: root }, query }, signal })),
  });
  const controls = (
    <>
      <SegmentedControl size="xs" aria-label="Direction" data={DIRECTIONS} value={direction} onChange={setSide} />
      <Inline>
        <Select
          label="Depth"
          data={[{ value: "", label: "All steps" }, ...DEPTHS]}
          allowDeselect={false}
          value={depth ?? ""}
          onChange={setSteps}
        />
      </Inline>
      <ColumnPicker columns={columns} value={column} onChange={setColumn} />
    </>
  );
  return (
    <Card title="Lineage" actions={controls} flush>
      <Loaded query={lineage}>
        {(found) =>
          found.nodes.length > 1 ? (
            <Traced lineage={found} isOfColumn={column !== null} />
          ) : (
            <Empty icon={Workflow} title="No lineage is known here">
              {column
                ? "Only views are traced to their columns. A job's run links whole datasets."
                : "Lineage comes from views and from the runs that jobs report. It leaves out what you may not see."}
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function Traced({ lineage, isOfColumn }: { lineage: Schema<"Lineage">; isOfColumn: boolean }) {
  const all = byDistance(lineage);
  const columns = columnsOf(isOfColumn ? lineage.columns : []);
  const nearest = new Map(all.slice(0, MOST_NODES).map(({ node }) => [node.id, node]));
  const edges = lineage.edges.filter(({ from, to }) => nearest.has(from) && nearest.has(to));
  const stale = nearest.get(lineage.root)?.stale;
  const warnings = [
    !lineage.complete &&
      "This lineage is not complete: the gateway stops at 10,000 nodes. Choose a direction or a depth.",
    all.length > MOST_NODES &&
      `The picture has only the nearest ${MOST_NODES} of ${number(all.length)} nodes. The list below has the rest.`,
    edges.length > MOST_EDGES &&
      `The picture has only ${MOST_EDGES} of the ${number(edges.length)} arrows between its nodes.`,
    stale && `This dataset is stale. ${staleness(stale)}`,
  ].filter((warning) => typeof warning === "string");
  return (
    <Stack gap={0}>
      {warnings.length > 0 && (
        <Box p="sm">
          <Warnings warnings={warnings} />
        </Box>
      )}
      <Graph
        label="Lineage graph"
        focus={lineage.root}
        height={nearest.size > 8 ? 520 : 360}
        nodes={[...nearest.values()].map((node) => drawn(node, node.id === lineage.root, columns.get(node.id)))}
        edges={edges
          .slice(0, MOST_EDGES)
          .map(({ from, to }) => ({ from, to, dashed: nearest.get(from)?.removed || nearest.get(to)?.removed }))}
      />
      <LineageList placed={all.slice(1)} columns={columns} />
    </Stack>
  );
}
