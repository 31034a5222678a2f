import { Group, Text } from "@mantine/core";
import { KeyRound, Link2 } from "lucide-react";

import type { Schema } from "../../api/types";
import { Graph, type GraphNode } from "../../graph/Graph";
import { KindIcon } from "../../parts/labels";
import { to } from "../../parts/links";
import { NodeHead } from "../NodeHead";

const LINE = 24;

interface Entity {
  name: string;
  /** Its columns that are in a join, each with whether it points to another. */
  keys: Map<string, boolean>;
}

function entitiesOf(joins: Schema<"Relationship">[]): Map<string, Entity> {
  const all = new Map<string, Entity>();
  for (const end of ["to", "from"] as const) {
    for (const { id, dataset, columns } of joins.map((join) => join[end])) {
      const entity = all.get(id) ?? { name: dataset, keys: new Map() };
      columns.forEach((column) => entity.keys.set(column, end === "from"));
      all.set(id, entity);
    }
  }
  return all;
}

/** Each arrow leads to the table that is referred to, and is dashed until a steward has confirmed it. */
export function Diagram({ dataset, joins }: { dataset: Schema<"Dataset">; joins: Schema<"Relationship">[] }) {
  const nodes = [...entitiesOf(joins)].map(([id, { name, keys }]): GraphNode => {
    const content = (
      <>
        <NodeHead
          icon={<KindIcon type="table" size={15} />}
          name={name}
          isHere={id === dataset.id}
          to={to.dataset(id, "joins")}
        />
        {[...keys].map(([column, isForeign], index) => {
          const Icon = isForeign ? Link2 : KeyRound;
          return (
            <Group key={column} h={LINE} mt={index ? 0 : 4} px={11} gap={7} wrap="nowrap">
              <Icon size={13} role="img" aria-label={isForeign ? "Reference" : "Key"} style={{ flex: "none" }} />
              <Text size="xs" ff="monospace" truncate title={column}>
                {column}
              </Text>
            </Group>
          );
        })}
      </>
    );
    return { id, width: 210, height: 42 + keys.size * LINE, content };
  });
  const edges = joins.map(({ from, to, kind }) => ({
    from: from.id,
    to: to.id,
    label: from.columns.join(", "),
    dashed: kind === "proposed",
  }));
  return (
    <Graph
      label="Diagram of joins"
      focus={dataset.id}
      nodes={nodes}
      edges={edges}
      height={nodes.length > 6 ? 520 : nodes.length > 2 ? 360 : 260}
    />
  );
}
