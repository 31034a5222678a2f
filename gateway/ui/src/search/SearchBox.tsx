import { CloseButton, Kbd, Loader, TextInput } from "@mantine/core";
import { useDebouncedCallback, useWindowEvent } from "@mantine/hooks";
import { Search } from "lucide-react";
import { useRef, useState } from "react";
import { NavigationType, useLocation, useNavigationType } from "react-router";

import type { Change } from "./conditions";
import { focusFirstHit } from "./HitList";

const PAUSE = 180;
const TYPED = "typed";
const TAKES_KEYS = "input:not([type=checkbox]), textarea, select, [role=dialog], [role=menu]";

export function SearchBox({ words, change, isBusy }: { words: string; change: Change; isBusy: boolean }) {
  const box = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(words);

  // The address lags behind the keys, so the box follows it only when something else has changed it.
  const [navigation, { state }] = [useNavigationType(), useLocation()];
  const [seen, setSeen] = useState(words);
  if (seen !== words) {
    setSeen(words);
    if (navigation === NavigationType.Pop || state !== TYPED) setText(words);
  }

  // One spell of typing is one step in the history.
  const isTyping = useRef(false);
  useWindowEvent("popstate", () => (isTyping.current = false));
  const send = useDebouncedCallback(() => {
    const q = box.current?.value.trim() ?? "";
    if (q === (new URLSearchParams(location.search).get("q") ?? "")) return;
    change({ q }, { replace: isTyping.current, state: TYPED });
    isTyping.current = true;
  }, PAUSE);
  const type = (typed: string) => {
    setText(typed);
    send();
  };
  const finish = () => {
    send.flush();
    isTyping.current = false;
  };

  // By the key's character, since many keyboards need Shift for a slash.
  useWindowEvent("keydown", (event) => {
    const isTaken = event.target instanceof Element && event.target.closest(TAKES_KEYS);
    if (event.key !== "/" || event.ctrlKey || event.metaKey || isTaken) return;
    event.preventDefault();
    box.current?.focus();
    box.current?.select();
  });

  const clear = () => {
    box.current?.focus();
    type("");
  };
  return (
    <TextInput
      ref={box}
      role="searchbox"
      aria-label="Search the catalog"
      aria-keyshortcuts="/"
      placeholder="Names, columns, tags, signals or descriptions"
      size="md"
      flex={1}
      autoComplete="off"
      autoCapitalize="none"
      spellCheck={false}
      enterKeyHint="search"
      value={text}
      onChange={(event) => type(event.currentTarget.value)}
      onBlur={finish}
      onKeyDown={(event) => {
        if (event.key === "Enter") finish();
        if (event.key !== "ArrowDown" || event.nativeEvent.isComposing) return;
        event.preventDefault();
        focusFirstHit();
      }}
      leftSection={isBusy ? <Loader size={16} aria-hidden /> : <Search size={18} aria-hidden />}
      rightSectionPointerEvents={text ? "auto" : "none"}
      rightSection={
        text ? (
          <CloseButton aria-label="Clear the words" onClick={clear} />
        ) : (
          <Kbd size="xs" visibleFrom="md" aria-hidden>
            /
          </Kbd>
        )
      }
    />
  );
}
