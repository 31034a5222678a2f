// The underline at the place of the gateway's error.
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

import { Problem } from "../../api/problem";
import type { Schema } from "../../api/types";

/** An error in SPARQL has its position only in its words. */
export function positionOf(error: unknown): Schema<"Position"> | undefined {
  if (!(error instanceof Problem)) return undefined;
  const [, line, column] = /^the SPARQL is not valid: error at (\d+):(\d+)/.exec(error.message) ?? [];
  return error.position ?? (line ? { line: Number(line), column: Number(column) } : undefined);
}

const show = StateEffect.define<DecorationSet>();

export const faults = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, docChanged }) =>
    effects.find((effect) => effect.is(show))?.value ?? (docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

const TOKEN = /^(?:"(?:[^"]|"")*"|'(?:[^']|'')*'|[$?]?[\p{L}\p{M}\p{N}_]+|\S)/u;

/** Marks the token that begins at a place, or else the one before it, since the text may have ended too soon. */
export function markFault(view: EditorView, fault?: { at: number; message: string }): void {
  if (!fault) return view.dispatch({ effects: show.of(Decoration.none) });
  const length = TOKEN.exec(view.state.sliceDoc(fault.at))?.[0].length;
  const to = length ? fault.at + length : view.state.sliceDoc(0, fault.at).trimEnd().length;
  const from = length ? fault.at : (view.state.wordAt(to)?.from ?? to - 1);
  const mark = Decoration.mark({ class: "cm-fault", attributes: { title: fault.message } });
  const marks = from >= 0 && from < to ? Decoration.set(mark.range(from, to)) : Decoration.none;
  view.dispatch({ effects: [show.of(marks), EditorView.scrollIntoView(Math.max(from, 0))] });
}
