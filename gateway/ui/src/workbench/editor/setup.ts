import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching, StreamLanguage } from "@codemirror/language";
import { sparql } from "@codemirror/legacy-modes/mode/sparql";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder as hint } from "@codemirror/view";

import { KEYWORDS } from "../../parts/sql";
import { completeSparql, completeSql } from "../completion/complete";
import { TYPES } from "../completion/vocabulary";
import { faults } from "./fault";
import { look } from "./look";
import { overtype } from "./overtype";

export type Language = "sql" | "sparql";

const dialect = SQLDialect.define({
  keywords: KEYWORDS.join(" ").toLowerCase(),
  types: TYPES.join(" "),
  specialVar: "$?",
  operatorChars: "+-*/<>=~!@%&|^",
});

const LANGUAGES = {
  sql: { syntax: dialect.language, complete: completeSql },
  sparql: { syntax: StreamLanguage.define(sparql), complete: completeSparql },
};

interface Settings {
  label: string;
  language: Language;
  isEditable: boolean;
  placeholder?: string;
}

/** Tab is bound to nothing, so that it always leaves the editor. */
export function setup({ label, language, isEditable, placeholder }: Settings): Extension {
  const { syntax, complete } = LANGUAGES[language];
  const editing = () => [
    // Escape closes the completions, and must not close a dialog with them.
    EditorView.contentAttributes.of({ "data-mantine-stop-propagation": "true" }),
    lineNumbers(),
    history(),
    overtype,
    bracketMatching(),
    closeBrackets(),
    autocompletion({ override: [complete], icons: false, maxRenderedOptions: 50 }),
    keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
  ];
  return [
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    EditorView.lineWrapping,
    look,
    faults,
    syntax,
    placeholder ? hint(placeholder) : [],
    isEditable ? editing() : EditorState.readOnly.of(true),
  ];
}
