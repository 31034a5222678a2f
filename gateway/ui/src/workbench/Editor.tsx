import { isolateHistory } from "@codemirror/commands";
import { Annotation, Compartment, EditorState, Prec } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { type Ref, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from "react";

import { explain } from "../api/problem";
import { nonce } from "../shell/nonce";
import classes from "./editor/Editor.module.css";
import { markFault, positionOf } from "./editor/fault";
import { type Passage, placeOf, wholeOf } from "./editor/passage";
import { type Language, setup } from "./editor/setup";

export interface EditorHandle {
  /** The selection, or everything if nothing is selected. */
  passage: () => Passage;
  /** Types at the cursor. */
  insert: (text: string) => void;
  focus: () => void;
}

interface EditorProps {
  label: string;
  language: Language;
  /** A value that the editor did not make replaces its text, in a step that can be undone. */
  value: string;
  /** Without it, the text can only be read. */
  onChange?: (value: string) => void;
  /** Called by Ctrl+Enter or Command+Enter, once however long the keys are held. */
  onRun?: () => void;
  onSelect?: (hasSelection: boolean) => void;
  /** If it has a position, that place is underlined until the text changes. */
  error?: unknown;
  /** What the gateway was sent, if that was not just the value. */
  sent?: Passage;
  /** Without one, it grows with its text. */
  height?: number | string;
  placeholder?: string;
  /** With no border of its own. */
  flush?: boolean;
  ref?: Ref<EditorHandle>;
}

const settings = new Compartment();
const fromOutside = Annotation.define<true>();

export function Editor(props: EditorProps) {
  const { label, language, value, onChange, onRun, onSelect, error, sent, height, placeholder, flush, ref } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const isEditable = onChange !== undefined;
  const firstText = useEffectEvent(() => value);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const selected = useEffectEvent((hasSelection: boolean) => onSelect?.(hasSelection));
  const run = useEffectEvent((isHeld: boolean) => {
    if (!isHeld) onRun?.();
    return onRun !== undefined;
  });

  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, selectionSet, state, transactions }) => {
      if (docChanged && !transactions.some((own) => own.annotation(fromOutside))) changed(state.doc.toString());
      if (docChanged || selectionSet) selected(!state.selection.main.empty);
    });
    const keys = EditorView.domEventHandlers({
      keydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event.repeat),
    });
    const extensions = [EditorView.cspNonce.of(nonce), settings.of([]), listener, Prec.highest(keys)];
    const state = EditorState.create({ doc: firstText(), extensions });
    const own = new EditorView({ parent: parent.current ?? undefined, state });
    own.dispatch({ selection: { anchor: state.doc.length } });
    view.current = own;
    return () => own.destroy();
  }, []);

  useLayoutEffect(() => {
    view.current?.dispatch({ effects: settings.reconfigure(setup({ label, language, isEditable, placeholder })) });
  }, [label, language, isEditable, placeholder]);

  useLayoutEffect(() => {
    const own = view.current;
    const insert = own?.state.toText(value);
    if (!own || !insert || insert.eq(own.state.doc)) return;
    own.dispatch({
      changes: { from: 0, to: own.state.doc.length, insert },
      selection: { anchor: insert.length },
      annotations: [fromOutside.of(true), isolateHistory.of("full")],
    });
  }, [value]);

  useLayoutEffect(() => {
    const own = view.current;
    if (!own) return;
    const whole = own.state.doc.toString();
    const passage = sent ?? wholeOf(whole);
    const position = passage.whole === whole ? positionOf(error) : undefined;
    markFault(own, position && { at: placeOf(position, passage), message: explain(error) });
  }, [error, sent]);

  useImperativeHandle(ref, () => ({
    passage() {
      const whole = view.current?.state.doc.toString() ?? "";
      const { from = 0, to = 0 } = view.current?.state.selection.main ?? {};
      return from < to ? { whole, text: whole.slice(from, to), from } : wholeOf(whole);
    },
    insert(text) {
      const own = view.current;
      if (!own) return;
      const { from, to } = own.state.selection.main;
      const lead = /[^\s.(]/.test(own.state.sliceDoc(Math.max(from - 1, 0), from)) ? " " : "";
      const tail = /[^\s.,;)]/.test(own.state.sliceDoc(to, to + 1)) ? " " : "";
      own.dispatch(own.state.replaceSelection(lead + text + tail), { userEvent: "input", scrollIntoView: true });
    },
    focus: () => view.current?.focus(),
  }));

  return (
    <div
      ref={parent}
      className={classes.editor}
      style={{ height }}
      data-grows={height === undefined || undefined}
      data-flush={flush || undefined}
      data-editable={isEditable || undefined}
    />
  );
}
