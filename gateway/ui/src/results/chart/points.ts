// What a chart draws. Its places are rounded to JavaScript's numbers, and each point keeps its exact cells.
import { type Cell, type Column, isNumeric, isTemporal } from "../answer";
import { cellsOf } from "../reading/json";

export type Kind = "bar" | "line" | "scatter";

/** The axes are columns' indexes. */
export interface Setup {
  kind: Kind;
  x: number;
  ys: number[];
}

export interface Point {
  x: number;
  ys: (number | null)[];
  cells: Cell[];
}

export const MOST_ROWS: Record<Kind, number> = { bar: 100, line: 5000, scatter: 2000 };

const indexesOf = (columns: Column[], test: (column: Column) => boolean) =>
  columns.flatMap((column, index) => (test(column) ? [index] : []));

const isKey = ({ name }: Column) => /(^|_)id$/i.test(name);

/** Amounts over time are a line, amounts by name are bars, and an amount against another is a scatter. */
export function suggested(columns: Column[], rows: string[]): Setup | undefined {
  const numbers = indexesOf(columns, isNumeric);
  const amounts = indexesOf(columns, (own) => isNumeric(own) && !isKey(own));
  const y = amounts.findLast((index) => columns[index]?.type.startsWith("decimal")) ?? amounts.at(-1) ?? numbers.at(-1);
  if (y === undefined) return undefined;
  const [time] = indexesOf(columns, isTemporal);
  const [name] = indexesOf(columns, ({ type }) => /^(text|boolean|IRI|mixed)$/.test(type));
  if (time !== undefined && (name === undefined || time < name)) return { kind: "line", x: time, ys: [y] };
  if (name !== undefined) return { kind: "bar", x: name, ys: [y] };
  const x = numbers.find((index) => index !== y) ?? y;
  return { kind: rows.length > 30 ? "scatter" : "bar", x, ys: [y] };
}

/** Whether values have places along an axis. Otherwise the rows stand side by side in their own order. */
export const isContinuous = (kind: Kind, column: Column) => kind !== "bar" && (isNumeric(column) || isTemporal(column));

function placeOf(cell: Cell | undefined, column?: Column): number | null {
  if (!cell || !column) return null;
  // A time with no zone is drawn as it is written, whatever the browser's zone.
  const place = isTemporal(column) ? Date.parse(/T[\d:.]+$/.test(cell) ? `${cell}Z` : cell) : Number(cell);
  return Number.isFinite(place) ? place : null;
}

/** The points, and how many values have no place, as NULL and NaN have none. */
export function pointsOf(columns: Column[], rows: string[], { kind, x, ys }: Setup) {
  const isPlaced = !!columns[x] && isContinuous(kind, columns[x]);
  const points = rows.map(cellsOf).flatMap((cells, index): Point[] => {
    const place = isPlaced ? placeOf(cells[x], columns[x]) : index;
    return place === null ? [] : [{ x: place, ys: ys.map((y) => placeOf(cells[y], columns[y])), cells }];
  });
  const drawn = points.flatMap((point) => point.ys).filter((y) => y !== null).length;
  return { points: points.sort((a, b) => a.x - b.x), skipped: rows.length * ys.length - drawn };
}
