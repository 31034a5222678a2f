import { useRef, useState } from "react";

import type { Ask } from "../results/ask";
import { useRun } from "../results/useRun";
import type { EditorHandle } from "./Editor";
import { type Passage, wholeOf } from "./editor/passage";
import type { Language } from "./editor/setup";
import { useDraft } from "./useDraft";

export type BenchState = ReturnType<typeof useBench>;

/** An editor's text, and the running of it. */
export function useBench(language: Language, ask: (text: string, asUser: string | null) => Ask) {
  const draft = useDraft(language);
  const editor = useRef<EditorHandle>(null);
  const run = useRun();
  const [sent, setSent] = useState<Passage>();

  function send(passage: Passage) {
    // Only SQL has a history, from which a text that was run can be had again.
    if (language === "sql" && passage.text === passage.whole) draft.ran(passage.whole);
    setSent(passage);
    void run.start(ask(passage.text, draft.asUser));
  }

  return {
    language,
    draft,
    editor,
    run,
    sent,
    /** Runs the selection, or else everything. */
    submit(reword = (passage: Passage) => passage) {
      const passage = editor.current?.passage();
      if (passage?.text.trim() && run.state !== "running") send(reword(passage));
    },
    /** Puts another text in the editor. */
    open(text: string, andRun = false) {
      draft.replace(text);
      if (andRun) send(wholeOf(text));
    },
  };
}
