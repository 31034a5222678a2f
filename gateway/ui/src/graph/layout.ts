import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";

export interface Size {
  width: number;
  height: number;
}
export type Box = Point & Size;

/** A graph without its content. An edge names its nodes by their indexes. */
export interface Shape {
  direction: "LR" | "BT";
  nodes: Size[];
  edges: { from: number; to: number; labelLength: number }[];
}

export interface Layout extends Size {
  direction: Shape["direction"];
  nodes: Box[];
  /** An SVG path, and the middle of its label. */
  edges: { path: string; label: Point }[];
}

export const MAX_LABEL_WIDTH = 220;
const LABEL_HEIGHT = 20;
/** What an edge from a node to itself takes above that node. */
const LOOP_HEIGHT = 30;

/** Curves that leave and reach each point along the direction of the graph. */
function through(points: Point[], direction: Shape["direction"]): string {
  const step = ({ x, y }: Point, index: number) => {
    const last = points[index - 1];
    if (!last) return `M${x},${y}`;
    // A step of no length would leave the arrow without a direction.
    if (Math.hypot(x - last.x, y - last.y) < 0.5) return "";
    const [midX, midY] = [(last.x + x) / 2, (last.y + y) / 2];
    return direction === "LR"
      ? `C${midX},${last.y} ${midX},${y} ${x},${y}`
      : `C${last.x},${midY} ${x},${midY} ${x},${y}`;
  };
  return points.map(step).join(" ");
}

/** The middle of the side of a box that faces a point. */
function port(box: Box, towards: Point, direction: Shape["direction"]): Point {
  return direction === "LR"
    ? { x: towards.x > box.x ? box.x + box.width : box.x, y: box.y + box.height / 2 }
    : { x: box.x + box.width / 2, y: towards.y > box.y ? box.y + box.height : box.y };
}

function loop({ x, y, width }: Box, level: number): Layout["edges"][number] {
  const [left, right, top] = [x + 16, x + width - 16, y - level * LOOP_HEIGHT];
  const path = `M${right},${y} V${top + 8} q0,-8 -8,-8 H${left + 8} q-8,0 -8,8 V${y}`;
  return { path, label: { x: x + width / 2, y: top } };
}

export function arrange({ direction, nodes, edges }: Shape): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  const hasLabels = edges.some((edge) => edge.labelLength);
  graph.setGraph({ rankdir: direction, nodesep: 20, edgesep: 12, ranksep: hasLabels && direction === "LR" ? 72 : 48 });
  const loops = nodes.map(() => 0);
  const levels = edges.map(({ from, to }) => (from === to ? (loops[from] = (loops[from] ?? 0) + 1) : 0));
  nodes.forEach(({ width, height }, index) => {
    const above = loops[index] ? loops[index] * LOOP_HEIGHT + LABEL_HEIGHT / 2 : 0;
    graph.setNode(`${index}`, { width, height: height + 2 * above });
  });
  edges.forEach(({ from, to, labelLength }, index) => {
    const size = labelLength ? { width: Math.min(labelLength * 7 + 12, MAX_LABEL_WIDTH), height: LABEL_HEIGHT } : {};
    if (from !== to) graph.setEdge(`${from}`, `${to}`, { ...size, labelpos: "c" }, `${index}`);
  });
  if (nodes.length) layout(graph);

  const box = (index: number): Box => {
    const { x = 0, y = 0 } = graph.node(`${index}`);
    const { width = 0, height = 0 } = nodes[index] ?? {};
    return { x: x - width / 2, y: y - height / 2, width, height };
  };
  // An edge runs straight until it is past the largest node of its rank.
  const ranks = nodes.map((_, index) => graph.node(`${index}`).rank);
  const lane = (index: number): Box => {
    const [own, peers] = [box(index), nodes.filter((_, other) => ranks[other] === ranks[index])];
    const [width, height] = [
      Math.max(...peers.map((peer) => peer.width)),
      Math.max(...peers.map((peer) => peer.height)),
    ];
    return { x: own.x - (width - own.width) / 2, y: own.y - (height - own.height) / 2, width, height };
  };
  const route = ({ from, to, labelLength }: Shape["edges"][number], index: number) => {
    if (from === to) return loop(box(from), levels[index] ?? 1);
    const { points = [], x = 0, y = 0 } = graph.edge(`${from}`, `${to}`, `${index}`);
    const bends = points.length > 3 || labelLength ? points.slice(1, -1) : [];
    const start = [box(from), lane(from)].map((own) => port(own, points[1] ?? box(to), direction));
    const end = [lane(to), box(to)].map((own) => port(own, points.at(-2) ?? box(from), direction));
    return { path: through([...start, ...bends, ...end], direction), label: { x, y } };
  };
  const { width = 0, height = 0 } = graph.graph();
  return { direction, width, height, nodes: nodes.map((_, index) => box(index)), edges: edges.map(route) };
}
