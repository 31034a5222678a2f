import { EyeOff } from "lucide-react";
import { useRef } from "react";

import { type Column, isNumeric } from "../answer";
import classes from "./Grid.module.css";
import type { Span } from "./layout";

interface HeadingProps {
  column: Column;
  span: Span;
  isMasked?: boolean;
  onResize: (width: number) => void;
  onFit: () => void;
}

export function Heading({ column, span, isMasked, onResize, onFit }: HeadingProps) {
  /** Where the pointer would be for a width of nothing. */
  const origin = useRef(0);
  return (
    <div
      role="columnheader"
      aria-colindex={span.index + 2}
      className={classes.heading}
      data-numeric={isNumeric(column) || undefined}
      style={{ left: span.left, width: span.width }}
      title={`${column.name}\n${column.type}${isMasked ? "\nA policy masks its values" : ""}`}
    >
      <div className={classes.name}>{column.name}</div>
      <div className={classes.type}>
        {isMasked && (
          <span className={classes.masked}>
            <EyeOff size={11} aria-hidden /> masked{" "}
          </span>
        )}
        {column.type}
      </div>
      <div
        className={classes.edge}
        data-edge
        onPointerDown={(event) => {
          origin.current = event.clientX - span.width;
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={(event) =>
          event.currentTarget.hasPointerCapture(event.pointerId) && onResize(event.clientX - origin.current)
        }
        onDoubleClick={onFit}
      />
    </div>
  );
}
