import { Text } from "@mantine/core";
import {
  type CSSProperties,
  type KeyboardEvent,
  type MouseEvent,
  useId,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";

import { number } from "../../parts/words";
import type { Cell, Table } from "../answer";
import { cellsOf } from "../reading/json";
import { CellBar, useCellActions } from "./CellBar";
import classes from "./Grid.module.css";
import { Heading } from "./Heading";
import { moved, type Place } from "./keys";
import { digitsWidth, HEADER, ROW, rowsInView, scaleOf, spansInView, spansOf } from "./layout";
import { Row } from "./Row";
import { useViewport } from "./useViewport";
import { useWidths } from "./useWidths";

interface GridProps {
  table: Table;
  /** How many of its rows to show. */
  count: number;
  masked: boolean[];
  /** Whether no more rows will come. */
  isWhole: boolean;
}

const KEPT_ROWS = 500;
const RESIZE_STEP = 40;

/** Reads a row when it is first shown, and keeps the latest. */
function rowReader(rows: string[]) {
  const kept = new Map<number, Cell[]>();
  return (index: number): Cell[] => {
    if (kept.size > KEPT_ROWS) kept.clear();
    const cells = kept.get(index) ?? cellsOf(rows[index] ?? "[]");
    if (index < rows.length) kept.set(index, cells);
    return cells;
  };
}

/** An answer's rows. It fills its parent, and only the cells in view are in the document. */
export function Grid({ table, count, masked, isWhole }: GridProps) {
  const { columns } = table;
  const { ref, view, measure } = useViewport();
  const [chosen, choose] = useState<Place>();
  const sought = useRef<number>(undefined);
  const chosenId = useId();
  const cellsAt = useMemo(() => rowReader(table.rows), [table]);

  const room = Math.max(view.height - HEADER, ROW);
  const { height, ratio } = scaleOf(count, room);
  const top = Math.round(view.top * ratio);
  const rows = rowsInView(top, room, count);
  const { widths, resize, fit } = useWidths(table, rows.map(cellsAt));
  const gutter = digitsWidth(number(count).length);
  const all = spansOf(widths, gutter);
  // Rows are drawn again only if the columns in view have changed.
  const inView = JSON.stringify(spansInView(all, view.left, view.width));
  const spans = useMemo(() => JSON.parse(inView) as typeof all, [inView]);
  const width = widths.reduce((sum, own) => sum + own, gutter);

  const column = chosen && columns[chosen.column];
  const cell = chosen && column && { row: chosen.row, column, value: cellsAt(chosen.row)[chosen.column] ?? null };
  const actions = useCellActions(cell);

  function reveal(place: Place) {
    const own = ref.current;
    if (!own) return;
    const highest = Math.floor((place.row * ROW) / ratio);
    const lowest = Math.ceil(((place.row + 1) * ROW - room) / ratio);
    own.scrollTop = Math.min(Math.max(own.scrollTop, lowest), highest);
    sought.current = place.column;
    choose(place);
    measure();
  }

  // The rows that come into view may widen the columns, so the sideways scroll waits for them.
  useLayoutEffect(() => {
    const [own, span] = [ref.current, all[sought.current ?? -1]];
    if (!own || !span) return;
    sought.current = undefined;
    own.scrollLeft = Math.min(Math.max(own.scrollLeft, span.left + span.width - view.width), span.left - gutter);
    measure();
  });

  function onKeyDown(event: KeyboardEvent) {
    if (!chosen) return;
    const [last, isCommand] = [{ row: count - 1, column: columns.length - 1 }, event.ctrlKey || event.metaKey];
    const next = moved(event, chosen, last, Math.floor(room / ROW));
    const wider = event.shiftKey ? Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft") : 0;
    if (wider) resize(chosen.column, (widths[chosen.column] ?? 0) + wider * RESIZE_STEP);
    else if (next) reveal(next);
    else if (event.key === "Enter" && !isCommand) actions.open();
    else if (event.key === "c" && isCommand) actions.copy();
    else return;
    event.preventDefault();
  }

  function placeOf({ target }: MouseEvent): Place | undefined {
    const own = (target as Element).closest("[role=gridcell]");
    const index = (element: Element | null, name: string) => Number(element?.getAttribute(name)) - 2;
    return own ? { row: index(own.parentElement, "aria-rowindex"), column: index(own, "aria-colindex") } : undefined;
  }

  const chooseFirst = () => count > 0 && choose((own) => own ?? { row: Math.ceil(top / ROW), column: 0 });
  const isChosenDrawn = chosen && rows.includes(chosen.row) && spans.some((span) => span.index === chosen.column);
  const sizes = { "--row": `${ROW}px`, "--header": `${HEADER}px`, "--gutter": `${gutter}px` } as CSSProperties;
  return (
    <div className={classes.frame}>
      <div
        ref={ref}
        role="grid"
        aria-label="Rows"
        aria-readonly
        aria-rowcount={isWhole ? count + 1 : -1}
        aria-colcount={columns.length + 1}
        aria-activedescendant={isChosenDrawn ? chosenId : undefined}
        tabIndex={0}
        className={classes.grid}
        style={sizes}
        data-sideways={view.left > 0 || undefined}
        onFocus={chooseFirst}
        onKeyDown={(event) => (chosen ? onKeyDown(event) : chooseFirst())}
        onMouseDown={(event) => choose(placeOf(event) ?? chosen)}
        onDoubleClick={(event) => placeOf(event) && actions.open()}
      >
        <div role="row" aria-rowindex={1} className={classes.header} style={{ width }}>
          <div role="columnheader" aria-colindex={1} aria-label="Row number" className={classes.number}>
            #
          </div>
          {spans.map((span) => {
            const [{ index }, own] = [span, columns[span.index]];
            const sizing = { onResize: (to: number) => resize(index, to), onFit: () => fit(index) };
            return own && <Heading key={index} column={own} span={span} isMasked={masked[index]} {...sizing} />;
          })}
        </div>
        <div role="rowgroup" className={classes.body} style={{ width, height }}>
          {rows.map((index) => (
            <Row
              key={index}
              top={index * ROW - top + Math.round(view.top)}
              cells={cellsAt(index)}
              chosen={chosen?.row === index ? chosen.column : undefined}
              {...{ index, columns, spans, chosenId }}
            />
          ))}
        </div>
      </div>
      {view.left > 0 && <div className={classes.before} style={{ left: gutter, height: view.height }} />}
      {view.left + view.width < width - 1 && (
        <div className={classes.after} style={{ left: view.width, height: view.height }} />
      )}
      {count === 0 && isWhole && (
        <Text c="dimmed" className={classes.none}>
          The query gave no rows.
        </Text>
      )}
      {count > 0 && <CellBar cell={cell} actions={actions} />}
    </div>
  );
}
