import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-constant)" },
  { tag: [tags.typeName, tags.atom, tags.standard(tags.variableName)], color: "var(--code-type)" },
  { tag: [tags.special(tags.name), tags.local(tags.variableName)], color: "var(--code-constant)" },
  { tag: tags.special(tags.string), color: "inherit" },
  { tag: tags.comment, color: "var(--mantine-color-dimmed)", fontStyle: "italic" },
]);

const frame = EditorView.theme({
  "&": { height: "100%", maxHeight: "inherit", fontSize: "13px", color: "var(--mantine-color-text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mantine-font-family-monospace)", lineHeight: "1.6", overflow: "auto" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--mantine-color-text)" },
  ".cm-line": { padding: "0 12px" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--mantine-color-dimmed)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "32px", padding: "0 2px 0 8px" },
  ".cm-placeholder": { color: "var(--mantine-color-dimmed)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--mantine-primary-color-light)" },
  ".cm-fault": {
    textDecoration: "underline wavy var(--mantine-color-error)",
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
  },
  ".cm-tooltip": {
    background: "var(--mantine-color-body)",
    border: "1px solid var(--mantine-color-default-border)",
    borderRadius: "var(--mantine-radius-md)",
    boxShadow: "var(--mantine-shadow-md)",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mantine-font-family-monospace)", maxHeight: "16em" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { display: "flex", padding: "4px 10px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--mantine-primary-color-light)",
    color: "var(--mantine-primary-color-light-color)",
  },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "700" },
  ".cm-completionDetail": {
    marginLeft: "auto",
    paddingLeft: "24px",
    color: "var(--mantine-color-dimmed)",
    fontFamily: "var(--mantine-font-family)",
    fontStyle: "normal",
  },
  "[aria-selected] .cm-completionDetail": { color: "inherit" },
});

export const look = [frame, syntaxHighlighting(colours)];
