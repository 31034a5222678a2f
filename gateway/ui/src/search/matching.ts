// Words as the gateway's index reads them, to show where they matched. Typos and concepts are left to the gateway.

const RUN = /[\p{L}\p{M}\p{N}]+/gu;
const WORD =
  /[\u3040-\u30ff\u3400-\u9fff]|\p{N}+|(?:\p{Lu}\p{M}*)+(?!\p{Ll}|\p{M})|\p{Lu}?[\p{Ll}\p{M}]+|[^\p{N}\u3040-\u9fff]+/gu;
const SHORTEST_BEGINNING = 3;

function folded(word: string): string {
  const plain = word
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
  return plain.length > 3 ? plain.replace(/(?<!s)s$/, "") : plain;
}

export const wordsOf = (text: string): string[] =>
  (text.match(RUN) ?? []).flatMap((run) => run.match(WORD) ?? []).map(folded);

const answers = (own: string, asked: string) =>
  own === asked || (asked.length >= SHORTEST_BEGINNING && own.startsWith(asked));

/** Where the text has one of the words, as pairs of a start and an end. */
export function matches(text: string, words: readonly string[]): [number, number][] {
  const isAsked = ([own]: RegExpExecArray) => words.some((asked) => answers(folded(own), asked));
  const span = (found: RegExpExecArray, offset = 0): [number, number] => [
    offset + found.index,
    offset + found.index + found[0].length,
  ];
  return [...text.matchAll(RUN)].flatMap((run) => {
    const parts = [...run[0].matchAll(WORD)].filter(isAsked).map((part) => span(part, run.index));
    // People write `orderline` for `OrderLine`.
    return parts.length === 0 && isAsked(run) ? [span(run)] : parts;
  });
}

export const hasAll = (text: string, words: readonly string[]): boolean =>
  words.every((word) => matches(text, [word]).length > 0);
