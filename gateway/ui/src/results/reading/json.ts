// JSON is cut at its punctuation and not parsed, since parsing would round its numbers.
import type { Cell } from "../answer";

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [34, 92, 44, 91, 93, 123, 125];

/** Follows the nesting of a JSON text, which may come in pieces. */
export class Nesting {
  /** How many lists and objects are open. */
  depth = 0;
  private isInString = false;
  private isEscaped = false;

  /** The place of the next bracket, brace or comma that is in no string, or -1. `depth` is then the depth after it. */
  next(text: string, from: number): number {
    for (let at = from; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (this.isEscaped) this.isEscaped = false;
      else if (code === QUOTE) this.isInString = !this.isInString;
      else if (this.isInString) this.isEscaped = code === BACKSLASH;
      else if (code === COMMA) return at;
      else if (code === OPEN_LIST || code === OPEN_OBJECT) return (this.depth++, at);
      else if (code === CLOSE_LIST || code === CLOSE_OBJECT) return (this.depth--, at);
    }
    return -1;
  }
}

/** A row's values. A list or a struct stays the JSON that the gateway wrote. */
export function cellsOf(row: string): Cell[] {
  const [cells, nesting] = [[] as Cell[], new Nesting()];
  let start = 1;
  for (let at = nesting.next(row, 0); at >= 0; at = nesting.next(row, at + 1)) {
    if (nesting.depth > 1 || (nesting.depth === 1 && row[at] !== ",")) continue;
    const text = row.slice(start, at);
    if (text) cells.push(text === "null" ? null : text[0] === '"' ? (JSON.parse(text) as string) : text);
    start = at + 1;
  }
  return cells;
}
