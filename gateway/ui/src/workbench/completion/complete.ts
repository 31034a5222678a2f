import { type Completion, type CompletionSource, pickedCompletion, startCompletion } from "@codemirror/autocomplete";

import { KEYWORDS, spelled } from "../../parts/sql";
import { type Candidate, candidates } from "./candidates";
import { type Scope, scopeAt } from "./scope";
import { FUNCTIONS, PREFIXES, SPARQL_KEYWORDS, TYPES } from "./vocabulary";

const offered = (labels: string[], detail?: string, boost = 0): Completion[] =>
  labels.map((label) => ({ label, detail, boost }));

const SQL_WORDS = [...offered(KEYWORDS), ...offered(FUNCTIONS, "function", -1), ...offered(TYPES, "type", -2)];
const SPARQL_WORDS = [
  ...offered(SPARQL_KEYWORDS),
  ...offered(
    PREFIXES.map((prefix) => `${prefix}:`),
    "prefix",
  ),
];

function option({ path, detail, isPrefix }: Candidate, { isQuoted }: Scope): Completion {
  return {
    label: path.join("."),
    detail,
    boost: isPrefix ? 1 : 2,
    apply(view, completion, from, cursor) {
      const insert = spelled(path) + (isPrefix ? "." : "");
      const to = (isQuoted && scopeAt(view.state.doc.toString(), cursor)?.to) || cursor;
      const start = isQuoted ? from - 1 : from;
      view.dispatch({
        changes: { from: start, to, insert },
        selection: { anchor: start + insert.length },
        annotations: pickedCompletion.of(completion),
        userEvent: "input.complete",
      });
      if (isPrefix) startCompletion(view);
    },
  };
}

export const completeSql: CompletionSource = async ({ state, pos, explicit }) => {
  const scope = scopeAt(state.doc.toString(), pos);
  if (!scope || !(explicit || scope.typed || scope.qualifier.length)) return null;
  // A name that its closing quote has ended needs no more.
  if (scope.isQuoted && scope.to === pos && state.sliceDoc(pos - 1, pos) === '"' && scope.typed) return null;
  const names = new Map((await candidates(scope)).map((own) => [JSON.stringify(own), option(own, scope)]));
  const takesWords = !scope.wantsTable && !scope.isQuoted && !scope.qualifier.length;
  const options = [...names.values(), ...(takesWords ? SQL_WORDS : [])];
  // After a whole word, Enter is to begin a line and not to take another word.
  const isWhole = ({ label }: Completion) => label.toLowerCase() === scope.typed.toLowerCase();
  const isDone = !explicit && !scope.isQuoted && options.some(isWhole);
  // After a late null, CodeMirror would not ask about what has been typed meanwhile.
  return { from: scope.from + Number(scope.isQuoted), options: isDone ? [] : options };
};

export const completeSparql: CompletionSource = (context) => {
  const word = context.matchBefore(/[?$]?\w*/);
  const before = context.matchBefore(/.*/)?.text ?? "";
  const isInText = /#|"[^"]*$|<\S*$|:[\w-]*$/.test(before.replace(/"[^"]*"|<\S*>/g, ""));
  if (!word || isInText || (word.text.length < 2 && !context.explicit)) return null;
  const others = context.state.sliceDoc(0, word.from) + context.state.sliceDoc(word.to);
  const variables = offered([...new Set(others.match(/[?$]\w+/g))], "variable");
  const options = /^[?$]/.test(word.text) ? variables : SPARQL_WORDS;
  const isWhole = options.some(({ label }) => label.toLowerCase() === word.text.toLowerCase());
  return isWhole && !context.explicit ? null : { from: word.from, options };
};
