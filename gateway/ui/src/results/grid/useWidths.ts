import { useMemo, useState } from "react";

import { type Cell, isNumeric, type Table } from "../answer";
import { cellsOf } from "../reading/json";
import { digitsWidth, fittingWidth, longest, NARROWEST } from "./layout";

const SAMPLE = 100;

/** The columns' widths. One of numbers widens for the longest that it has shown, since part of a number is another number. */
export function useWidths({ columns, rows }: Table, inView: Cell[][]) {
  const sampled = Math.min(rows.length, SAMPLE);
  const fitting = useMemo(() => {
    const sample = rows.slice(0, sampled).map(cellsOf);
    return columns.map((column, index) => fittingWidth(column, longest(sample, index)));
  }, [columns, rows, sampled]);
  const [chosen, setChosen] = useState<Record<number, number>>({});
  const [digits, setDigits] = useState<number[]>([]);
  const seen = columns.map((own, index) => (isNumeric(own) ? Math.max(digits[index] ?? 0, longest(inView, index)) : 0));
  if (seen.some((count, index) => count !== digits[index])) setDigits(seen);

  const resize = (index: number, width: number) => setChosen((all) => ({ ...all, [index]: width }));
  return {
    widths: seen.map((count, index) => Math.max(chosen[index] ?? fitting[index] ?? 0, digitsWidth(count), NARROWEST)),
    resize,
    /** To the values in view. */
    fit: (index: number) => columns[index] && resize(index, fittingWidth(columns[index], longest(inView, index), 1600)),
  };
}
