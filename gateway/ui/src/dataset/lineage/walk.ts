import type { Schema } from "../../api/types";

export interface Placed {
  node: Schema<"LineageNode">;
  /** It is on both sides of the root if it lies on a cycle. */
  isUp: boolean;
  isDown: boolean;
}

/** The fewest edges from the root to each node that it leads to. */
function distances(root: string, edges: [string, string][]): Map<string, number> {
  const next = new Map<string, string[]>();
  for (const [from, to] of edges) if (!next.get(from)?.push(to)) next.set(from, [to]);
  const found = new Map([[root, 0]]);
  for (const [id, distance] of found) {
    for (const other of next.get(id) ?? []) if (!found.has(other)) found.set(other, distance + 1);
  }
  return found;
}

/** The root, and then the nearest first, so that any first part of the list is joined to the root. */
export function byDistance({ root, nodes, edges }: Schema<"Lineage">): Placed[] {
  const up = distances(
    root,
    edges.map(({ from, to }) => [to, from]),
  );
  const down = distances(
    root,
    edges.map(({ from, to }) => [from, to]),
  );
  const distance = ({ id }: Placed["node"]) => Math.min(up.get(id) ?? nodes.length, down.get(id) ?? nodes.length);
  return nodes
    .toSorted((a, b) => distance(a) - distance(b))
    .map((node) => ({ node, isUp: up.has(node.id), isDown: down.has(node.id) }));
}

/** For each node, the columns that the lineage passes through. */
export function columnsOf(edges: Schema<"ColumnEdge">[]): Map<string, Set<string>> {
  const all = new Map<string, Set<string>>();
  const add = (id: string, column: string) => all.set(id, (all.get(id) ?? new Set<string>()).add(column));
  for (const edge of edges) {
    add(edge.from, edge.from_column);
    add(edge.to, edge.to_column);
  }
  return all;
}
