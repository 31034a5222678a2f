import { useId } from "react";

import classes from "./Graph.module.css";
import { type Layout, MAX_LABEL_WIDTH } from "./layout";

export interface GraphEdge {
  from: string;
  to: string;
  label?: string;
  /** From 0 to 1, its thickness. */
  weight?: number;
  dashed?: boolean;
}

/** React Flow's own edges run straight through nodes. These follow the routes that the layout kept free. */
export function Edges({ edges, routes }: { edges: GraphEdge[]; routes: Layout["edges"] }) {
  const arrow = useId();
  return (
    <>
      <svg className={classes.edges} aria-hidden>
        <marker
          id={arrow}
          markerUnits="userSpaceOnUse"
          markerWidth={10}
          markerHeight={10}
          refX={9}
          refY={5}
          orient="auto"
        >
          <polygon points="0,0 10,5 0,10" />
        </marker>
        {edges.map(({ weight = 0, dashed }, index) => (
          <path
            key={index}
            d={routes[index]?.path}
            strokeWidth={1.5 + 4 * weight}
            strokeDasharray={dashed ? "5 4" : undefined}
            markerEnd={`url(#${arrow})`}
          />
        ))}
      </svg>
      {edges.map(({ label }, index) => {
        const { x, y } = routes[index]?.label ?? {};
        if (!label) return null;
        return (
          <span
            key={index}
            className={classes.label}
            style={{ left: x, top: y, maxWidth: MAX_LABEL_WIDTH }}
            title={label}
          >
            {label}
          </span>
        );
      })}
    </>
  );
}
