import { EditorView } from "@codemirror/view";

/**
 * Types over a selection by a transaction. Left to itself, Chromium would keep the look of the replaced text in a
 * style attribute, which the content security policy refuses.
 */
export const overtype = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to } = view.state.selection.main;
    if (inputType !== "insertText" || !data || from === to || view.composing) return false;
    const typed = () =>
      view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const isTaken = view.state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, typed));
    if (!isTaken) view.dispatch(typed());
    return true;
  },
});
