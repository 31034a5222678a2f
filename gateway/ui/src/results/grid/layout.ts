// Where rows and columns stand, in pixels.
import type { Cell, Column } from "../answer";

export const ROW = 28;
export const HEADER = 44;
/** Browsers refuse an element of some 17 million device pixels, so past this a scrolled pixel stands for several. */
const TALLEST = 5_000_000;
const SPARE_ROWS = 8;
const SPARE_WIDTH = 200;

const PADDING = 22;
/** No less than the width of a tabular digit, sign or exponent. */
const DIGIT = 8.6;
const LETTER = 7.9;
export const NARROWEST = 64;

/** The rows' own height, and how many pixels of them a scrolled pixel passes, where `room` is the height that shows rows. */
export function scaleOf(count: number, room: number) {
  const height = Math.min(count * ROW, TALLEST);
  return { height, ratio: height < count * ROW ? (count * ROW - room) / (height - room) : 1 };
}

const range = (from: number, to: number) => Array.from({ length: Math.max(to - from, 0) }, (_, at) => from + at);

export const rowsInView = (top: number, room: number, count: number) =>
  range(Math.max(Math.floor(top / ROW) - SPARE_ROWS, 0), Math.min(Math.ceil((top + room) / ROW) + SPARE_ROWS, count));

export interface Span {
  index: number;
  left: number;
  width: number;
}

export function spansOf(widths: number[], from: number): Span[] {
  let right = from;
  return widths.map((width, index) => ({ index, left: (right += width) - width, width }));
}

export const spansInView = (spans: Span[], left: number, room: number) =>
  spans.filter((span) => span.left + span.width > left - SPARE_WIDTH && span.left < left + room + SPARE_WIDTH);

export const digitsWidth = (digits: number) => Math.ceil(digits * DIGIT) + PADDING;

export const longest = (rows: Cell[][], index: number) =>
  rows.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0);

/** A width that suits a column's heading and some of its values. */
export function fittingWidth(column: Column, length: number, most = 360): number {
  // The heading leaves room for the mark of a masked column.
  const heading = Math.max(column.name.length + 3, Math.min(column.type.length, 20) * 0.85);
  const letters = Math.max(heading * LETTER, length * (column.type === "text" ? LETTER : DIGIT));
  return Math.min(Math.max(Math.ceil(letters) + PADDING, 88), most);
}

/** The height at which a grid shows all its rows, with its bar and a scroll bar. */
export const heightFor = (count: number) => HEADER + Math.max(count, 2) * ROW + 48;
