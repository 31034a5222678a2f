import { useEffect, useState } from "react";

import { useMe } from "../session/me";
import type { Language } from "./editor/setup";

interface Kept {
  text: string;
  /** The text when it was last run whole or put in, which can be had again from where it came. */
  safe: string;
  /** Texts that were replaced before they were run, the latest last. */
  aside: string[];
  /** Whom an administrator runs it as. */
  asUser: string | null;
}

export type Draft = ReturnType<typeof useDraft>;

const BLANK: Kept = { text: "", safe: "", aside: [], asUser: null };
const MOST_ASIDE = 20;

function load(key: string): Kept {
  try {
    return { ...BLANK, ...JSON.parse(sessionStorage.getItem(key) ?? "{}") };
  } catch {
    return BLANK;
  }
}

const withUnrun = ({ text, safe, aside }: Kept, next: string): string[] =>
  text.trim() && text !== safe && text !== next
    ? [...aside.filter((own) => own !== text), text].slice(-MOST_ASIDE)
    : aside;

/** The editor's text. Each user has their own. It outlasts a reload and a lapsed sign-in, but not the tab or signing out. */
export function useDraft(language: Language) {
  const { name, admin } = useMe();
  const key = `vlake.draft.${language}.${name}`;
  const [kept, keep] = useState(() => load(key));
  useEffect(() => {
    try {
      sessionStorage.setItem(key, JSON.stringify(kept));
    } catch {
      // Where the storage is full, an older draft would pass for this one.
      sessionStorage.removeItem(key);
    }
  }, [key, kept]);
  return {
    text: kept.text,
    asUser: admin ? kept.asUser : null,
    runAs: (asUser: string | null) => keep((old) => ({ ...old, asUser })),
    setAside: kept.aside.at(-1),
    edit: (text: string) => keep((old) => ({ ...old, text, aside: old.aside.filter((own) => own !== text) })),
    ran: (safe: string) => keep((old) => ({ ...old, safe })),
    replace: (text: string) => keep((old) => ({ ...old, text, safe: text, aside: withUnrun(old, text) })),
    restore: () =>
      keep((old) => {
        const text = old.aside.at(-1) ?? old.text;
        return { ...old, text, safe: "", aside: withUnrun({ ...old, aside: old.aside.slice(0, -1) }, text) };
      }),
    discard: () => keep((old) => ({ ...old, aside: old.aside.slice(0, -1) })),
  };
}
