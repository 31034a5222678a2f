import { memo } from "react";

import { number } from "../../parts/words";
import { type Cell, type Column, isNumeric } from "../answer";
import classes from "./Grid.module.css";
import type { Span } from "./layout";

/** More characters than the widest column shows. */
const SHOWN = 400;

/** A value on one line. NULL and empty text are marks, which no text can look like. */
export function Value({ cell }: { cell: Cell }) {
  if (cell) return (cell.length > SHOWN ? `${cell.slice(0, SHOWN)}…` : cell).replace(/\r\n?|\n/g, "↵");
  return (
    <span className={classes.mark} role="img" aria-label={cell === null ? "NULL, no value" : "Empty text"}>
      {cell === null ? "NULL" : "empty"}
    </span>
  );
}

interface RowProps {
  index: number;
  top: number;
  cells: Cell[];
  columns: Column[];
  spans: Span[];
  /** The column of the chosen cell, if that is in this row. */
  chosen?: number;
  chosenId: string;
}

export const Row = memo(function Row({ index, top, cells, columns, spans, chosen, chosenId }: RowProps) {
  return (
    <div role="row" aria-rowindex={index + 2} className={classes.row} style={{ top }}>
      <div role="rowheader" aria-colindex={1} className={classes.number}>
        {number(index + 1)}
      </div>
      {spans.map(({ index: at, left, width }) => (
        <div
          key={at}
          role="gridcell"
          id={at === chosen ? chosenId : undefined}
          aria-colindex={at + 2}
          aria-selected={at === chosen || undefined}
          className={classes.cell}
          data-numeric={(columns[at] && isNumeric(columns[at])) || undefined}
          style={{ left, width }}
        >
          <Value cell={cells[at] ?? null} />
        </div>
      ))}
    </div>
  );
});
