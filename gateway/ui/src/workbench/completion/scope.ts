// What a statement that is still being typed has named, and what stands at the cursor.

import { isReserved } from "../../parts/sql";
import { unquoted } from "../catalog/names";

const TOKEN = /--.*|\/\*[^]*?(?:\*\/|$)|'(?:[^']|'')*'?|"(?:[^"\n]|"")*"?|\$?[\p{L}\p{M}\p{N}_]+|\S/gu;
const BEFORE_TABLES = new Set(["from", "join", "describe"]);
const CLAUSES = new Set(["select", "where", "group", "order", "having", "window", "limit", "union", "values"]);

interface Token {
  text: string;
  from: number;
  to: number;
}

export interface Named {
  path: string[];
  alias?: string;
}

export interface Scope {
  /** The part of a name that is being typed, without its quotes. */
  typed: string;
  /** Where that part stands, with its quotes. */
  from: number;
  to: number;
  isQuoted: boolean;
  /** The name's earlier parts. */
  qualifier: string[];
  wantsTable: boolean;
  tables: Named[];
}

const tokensOf = (sql: string): Token[] =>
  Array.from(sql.matchAll(TOKEN), ({ 0: text, index }) => ({ text, from: index, to: index + text.length }));
const isName = (token?: Token): token is Token => /^["\p{L}_]/u.test(token?.text ?? "");
const isComment = ({ text }: Token) => /^(--|\/\*)/.test(text);

/** The names of a template's parameters, in the order of their first use. */
export const parametersIn = (text: string): string[] => [
  ...new Set(tokensOf(text).flatMap((token) => /^\$([A-Za-z]\w*)$/.exec(token.text)?.[1] ?? [])),
];

/** The indexes at which a table's name may begin. */
function tablePlaces(tokens: Token[]): number[] {
  // For each open bracket, whether its clause is FROM.
  const isInFrom = [false];
  return tokens.flatMap(({ text, from }, index) => {
    const back = (steps: number) => tokens[index - steps]?.text.toLowerCase();
    const word = back(1) === "." && tokens[index - 1]?.to === from ? "" : text.toLowerCase();
    // The FROM of `extract(year FROM day)` and of `IS DISTINCT FROM` comes before a value.
    const isOperator = word === "from" && (back(3) === "extract" || back(1) === "distinct");
    const begins = BEFORE_TABLES.has(word) && !isOperator;
    if (word === "(") isInFrom.push(false);
    else if (word === ")") isInFrom.pop();
    else if (begins || CLAUSES.has(word)) isInFrom.splice(-1, 1, begins);
    return begins || (word === "," && isInFrom.at(-1)) ? [index + 1] : [];
  });
}

function tableAt(tokens: Token[], start: number): Named[] {
  const path: string[] = [];
  let at = start;
  for (let token = tokens[at]; isName(token); token = tokens[++at]) {
    path.push(unquoted(token.text));
    if (tokens[++at]?.text !== ".") break;
  }
  const alias = tokens[at]?.text.toLowerCase() === "as" ? tokens[at + 1] : tokens[at];
  const hasAlias = isName(alias) && !isReserved(alias.text);
  return path.length > 1 ? [{ path, alias: hasAlias ? unquoted(alias.text) : undefined }] : [];
}

/** Nothing within a string, a number, a parameter or a comment. */
export function scopeAt(sql: string, cursor: number): Scope | undefined {
  const all = tokensOf(sql);
  const touched = all.find(({ from, to }) => from < cursor && cursor <= to);
  if (touched && (isComment(touched) || /^['$\d]/.test(touched.text))) return undefined;
  const start = all.findLast(({ text, to }) => text === ";" && to <= cursor)?.to ?? 0;
  const end = all.find(({ text, from }) => text === ";" && from >= cursor)?.from ?? sql.length;
  const tokens = all.filter((token) => token.from >= start && token.to <= end && !isComment(token));

  const isQuoted = touched?.text.startsWith('"') ?? false;
  const from = isName(touched) ? touched.from : cursor;
  // A quote that is not closed runs to the end of the line, which is not part of the name.
  const to = touched && /^"(?:[^"]|"")*"$/.test(touched.text) ? touched.to : cursor;
  const qualifier: string[] = [];
  let first = tokens.filter((token) => token.to <= from).length;
  for (let part = tokens[first - 2]; tokens[first - 1]?.text === "." && isName(part); part = tokens[first - 2]) {
    qualifier.unshift(unquoted(part.text));
    first -= 2;
  }
  const places = tablePlaces(tokens);
  const tables = places.filter((place) => place !== first).flatMap((place) => tableAt(tokens, place));
  const typed = unquoted(sql.slice(from, cursor));
  return { typed, from, to, isQuoted, qualifier, wantsTable: places.includes(first), tables };
}
