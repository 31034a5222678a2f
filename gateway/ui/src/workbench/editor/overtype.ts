import { EditorView } from "@codemirror/view";

/**
 * Types over a selection by a transaction. Left to itself, Chromium would keep the look of the replaced text in a
 * style attribute, which the content security policy refuses.
 */
export const overtype = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const selection = getSelection();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
    if (inputType !== "insertText" || !data || !range || range.collapsed || view.composing) return false;
    // The editor may not have heard of the selection yet.
    const anchor = view.posAtDOM(range.startContainer, range.startOffset);
    view.dispatch({ selection: { anchor, head: view.posAtDOM(range.endContainer, range.endOffset) } });
    const { state } = view;
    const { from, to } = state.selection.main;
    const typed = () => state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    if (!state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, typed)))
      view.dispatch(typed());
    return true;
  },
});
