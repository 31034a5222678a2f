import type { KeyboardEvent } from "react";

export interface Place {
  row: number;
  column: number;
}

/** Where a key moves to, as in ARIA's grid pattern. `last` is the last cell, and `page` the rows in view. */
export function moved(event: KeyboardEvent, from: Place, last: Place, page: number): Place | undefined {
  const isFar = event.ctrlKey || event.metaKey;
  const step = isFar ? Infinity : 1;
  const moves: Record<string, [number, number]> = {
    ArrowUp: [-step, 0],
    ArrowDown: [step, 0],
    ArrowLeft: [0, -step],
    ArrowRight: [0, step],
    PageUp: [-page, 0],
    PageDown: [page, 0],
    Home: [isFar ? -Infinity : 0, -Infinity],
    End: [isFar ? Infinity : 0, Infinity],
  };
  const move = event.altKey ? undefined : moves[event.key];
  const within = (at: number, most: number) => Math.max(Math.min(at, most), 0);
  return move && { row: within(from.row + move[0], last.row), column: within(from.column + move[1], last.column) };
}
