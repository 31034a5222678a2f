/** A part of the editor's text, as it is sent to the gateway. */
export interface Passage {
  text: string;
  /** Where `text` begins in `whole`. Words that were put before it make this less, even than 0. */
  from: number;
  /** All of the editor's text at that time. */
  whole: string;
}

export const wholeOf = (text: string): Passage => ({ text, from: 0, whole: text });

/** Its own EXPLAIN goes, since with ANALYZE that would run it. */
export function explained({ text, from, whole }: Passage): Passage {
  const [prefix, rest] = ["EXPLAIN ", text.replace(/^\s*(explain\s+)?(analyze\s+)?/i, "")];
  return { text: prefix + rest, from: from + text.length - rest.length - prefix.length, whole };
}

/** The offset in the whole text, in UTF-16 units, of a position that counts the passage's lines and characters. */
export function placeOf({ line, column }: { line: number; column: number }, { text, from, whole }: Passage): number {
  const lines = text.split("\n");
  const start = [...(lines[line - 1] ?? "")].slice(0, Math.max(column - 1, 0)).join("");
  const before = [...lines.slice(0, Math.max(line - 1, 0)), start].join("\n");
  return Math.max(0, Math.min(from + before.length, from + text.length, whole.length));
}
