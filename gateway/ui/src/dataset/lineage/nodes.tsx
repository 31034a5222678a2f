// How a dataset, a view or a run is told, in the picture and in the list.
import { Badge, Group, Text } from "@mantine/core";
import { Cog } from "lucide-react";

import type { Schema } from "../../api/types";
import type { GraphNode } from "../../graph/Graph";
import { KindIcon, kindName, Time } from "../../parts/labels";
import { to } from "../../parts/links";
import { NodeHead } from "../NodeHead";

type Node = Schema<"LineageNode">;

const STATES: Record<string, string> = { succeeded: "green", running: "blue" };
const REASONS: Record<string, string> = {
  changed: "has changed since it was made",
  removed: "has left the catalog",
  stale: "is stale itself",
};

export const staleness = ({ input, reason }: Schema<"Stale">): string => `Its input ${input} ${REASONS[reason]}.`;

/** A run has no page, and neither has a removed dataset. */
export const pageOf = (node: Node, tab?: string): string | undefined =>
  node.activity || node.removed ? undefined : to.dataset(node.id, tab);

export const kindOf = (node: Node): string => (node.activity ? "job run" : kindName(node.type));

export function NodeIcon({ node }: { node: Node }) {
  return node.activity ? (
    <Cog size={15} aria-hidden style={{ flex: "none" }} />
  ) : (
    <KindIcon type={node.type} size={15} />
  );
}

export function State({ node: { activity, removed, stale } }: { node: Node }) {
  const [state, color] = activity
    ? [activity.state, STATES[activity.state] ?? "red"]
    : removed
      ? ["removed", "red"]
      : [stale && "stale", "yellow"];
  if (!state) return null;
  return (
    <Badge color={color} flex="none" title={stale ? staleness(stale) : undefined}>
      {state}
    </Badge>
  );
}

export function drawn(node: Node, isRoot: boolean, columns?: Set<string>): GraphNode {
  const traced = columns && [...columns].join(", ");
  const content = (
    <>
      <NodeHead icon={<NodeIcon node={node} />} name={node.name} isHere={isRoot} to={pageOf(node, "lineage")} />
      <Group h={30} px={10} gap={6} wrap="nowrap" justify="space-between">
        <Text size="xs" truncate c={traced ? undefined : "dimmed"} ff={traced && "monospace"} title={traced}>
          {traced ?? (node.activity ? <Time at={node.activity.started_at} /> : kindOf(node))}
        </Text>
        <State node={node} />
      </Group>
    </>
  );
  return { id: node.id, width: Math.min(Math.max(node.name.length * 7.5 + 48, 180), 260), height: 64, content };
}
