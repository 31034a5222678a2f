import "@xyflow/react/base.css";

import { ActionIcon } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { Background, type Node, type NodeProps, ReactFlow, type Viewport, ViewportPortal } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type FocusEvent, type KeyboardEvent, type ReactNode, useMemo, useState } from "react";

import { Edges, type GraphEdge } from "./Edges";
import classes from "./Graph.module.css";
import { arrange, type Shape } from "./layout";
import { around, fitted, MAX_ZOOM, MIN_ZOOM, revealing, zoomed } from "./viewport";

export type { GraphEdge };

export interface GraphNode {
  id: string;
  width: number;
  height: number;
  /** It is put in a bordered box of that size, which has no padding. */
  content: ReactNode;
}

interface GraphProps {
  label: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
  direction?: Shape["direction"];
  height?: number | string;
  /** The node to begin at, if the whole graph would be too small to read. */
  focus?: string;
}

type Drawn = Node<{ content: ReactNode }>;
const nodeTypes = { box: ({ data }: NodeProps<Drawn>) => <div className={classes.node}>{data.content}</div> };
const ARROWS = new Map([
  ["ArrowLeft", { x: 60, y: 0 }],
  ["ArrowRight", { x: -60, y: 0 }],
  ["ArrowUp", { x: 0, y: 60 }],
  ["ArrowDown", { x: 0, y: -60 }],
]);

/** A directed graph to look at. Dragging and the arrow keys pan it, and the wheel is left to the page. */
export function Graph({ label, nodes, edges, direction = "LR", height = 480, focus }: GraphProps) {
  const indexes = new Map(nodes.map(({ id }, index) => [id, index]));
  const joined = edges.flatMap((edge) => {
    const [from, to] = [indexes.get(edge.from), indexes.get(edge.to)];
    return from === undefined || to === undefined ? [] : [{ edge, from, to }];
  });
  // Dagre places siblings in the reverse of their edges' order, so this gives them the order of `nodes`.
  joined.sort((a, b) => b.from - a.from || b.to - a.to);
  // As text, the shape stays the same between renders that make new arrays.
  const shape = JSON.stringify({
    direction,
    nodes: nodes.map(({ width, height }) => ({ width, height })),
    edges: joined.map(({ edge, from, to }) => ({ from, to, labelLength: edge.label?.length ?? 0 })),
  } satisfies Shape);
  const layout = useMemo(() => arrange(JSON.parse(shape) as Shape), [shape]);

  const { ref, ...frame } = useElementSize<HTMLDivElement>();
  const [moved, setMoved] = useState<{ shape: string; viewport: Viewport }>();
  const start = focus === undefined ? undefined : layout.nodes[indexes.get(focus) ?? -1];
  const first = start ? around(start, layout, frame) : fitted(layout, frame);
  const viewport = moved?.shape === shape ? moved.viewport : first;
  const move = (viewport: Viewport) => setMoved({ shape, viewport });

  const drawn = useMemo(() => {
    const all = layout.nodes.map(({ x, y, ...size }, index): Drawn => {
      const data = { content: nodes[index]?.content };
      return { id: `${index}`, type: "box", position: { x, y }, ...size, data, style: { pointerEvents: "all" } };
    });
    // The Tab key follows the picture.
    const [along, across] = layout.direction === "LR" ? (["x", "y"] as const) : (["y", "x"] as const);
    return all.sort((a, b) => a.position[along] - b.position[along] || a.position[across] - b.position[across]);
  }, [layout, nodes]);

  const pan = (event: KeyboardEvent) => {
    const step = ARROWS.get(event.key);
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    move({ ...viewport, x: viewport.x + step.x, y: viewport.y + step.y });
  };
  const reveal = ({ target }: FocusEvent) => {
    const box = layout.nodes[Number(target.closest(".react-flow__node")?.getAttribute("data-id") ?? -1)];
    if (box && target.matches(":focus-visible")) move(revealing(box, viewport, frame));
  };
  const controls = [
    { name: "Zoom in", icon: Plus, act: () => move(zoomed(viewport, 1.3, frame)) },
    { name: "Zoom out", icon: Minus, act: () => move(zoomed(viewport, 1 / 1.3, frame)) },
    { name: "Fit to the frame", icon: Maximize, act: () => move(fitted(layout, frame)) },
  ];
  return (
    <div
      ref={ref}
      role="group"
      aria-label={label}
      tabIndex={0}
      className={classes.frame}
      style={{ height }}
      onKeyDown={pan}
      onFocus={reveal}
    >
      <ActionIcon.Group className={classes.controls}>
        {controls.map(({ name, icon: Icon, act }) => (
          <ActionIcon key={name} variant="default" aria-label={name} title={name} onClick={act}>
            <Icon size={14} aria-hidden />
          </ActionIcon>
        ))}
      </ActionIcon.Group>
      {frame.width > 0 && (
        <ReactFlow
          nodes={drawn}
          nodeTypes={nodeTypes}
          viewport={viewport}
          onViewportChange={move}
          minZoom={MIN_ZOOM}
          maxZoom={MAX_ZOOM}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          elementsSelectable={false}
          zoomOnScroll={false}
          preventScrolling={false}
          deleteKeyCode={null}
          selectionKeyCode={null}
          panActivationKeyCode={null}
          disableKeyboardA11y
        >
          <Background gap={18} />
          <ViewportPortal>
            <Edges edges={joined.map(({ edge }) => edge)} routes={layout.edges} />
          </ViewportPortal>
        </ReactFlow>
      )}
    </div>
  );
}
