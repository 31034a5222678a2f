import { Text } from "@mantine/core";
import { ChevronRight, Tag as TagIcon } from "lucide-react";
import { type KeyboardEvent, useRef, useState } from "react";

import { useParam } from "../../parts/useParam";
import { NoMatch, useWords } from "../lists";
import classes from "./TagTree.module.css";
import { type Line, lines, type Tag } from "./tree";

interface TagTreeProps {
  tags: Tag[];
  selected: string | undefined;
  onSelect: (name: string) => void;
}

/** The arrow keys move, open and close; Enter or the space bar selects. */
export function TagTree({ tags, selected, onSelect }: TagTreeProps) {
  const hasWords = useWords();
  const [words] = useParam("q");
  // New words open every branch, so that no match is hidden.
  const [folds, setFolds] = useState({ words, closed: new Set<string>() });
  const closed = folds.words === words ? folds.closed : new Set<string>();
  const [focused, setFocused] = useState<string>();
  const tree = useRef<HTMLDivElement>(null);
  const shown = lines(tags, ({ name, label, aliases }) => hasWords([name, label, ...(aliases ?? [])]), closed);
  const stop = Math.max(
    0,
    shown.findIndex(({ tag }) => tag.name === (focused ?? selected)),
  );

  function toggle(name: string) {
    const next = new Set(closed);
    if (!next.delete(name)) next.add(name);
    setFolds({ words, closed: next });
  }

  function press(event: KeyboardEvent, { tag, level, isOpen }: Line, index: number) {
    const go = (to: number) => (tree.current?.children[to] as HTMLElement | undefined)?.focus();
    const parent = () => shown.findLastIndex((line, at) => at < index && line.level < level);
    const keys: Record<string, () => unknown> = {
      ArrowDown: () => go(index + 1),
      ArrowUp: () => go(index - 1),
      ArrowRight: () => (isOpen === false ? toggle(tag.name) : isOpen && go(index + 1)),
      ArrowLeft: () => (isOpen ? toggle(tag.name) : go(parent())),
      Home: () => go(0),
      End: () => go(shown.length - 1),
      Enter: () => onSelect(tag.name),
      " ": () => onSelect(tag.name),
    };
    const act = event.altKey || event.metaKey ? undefined : keys[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  if (!shown.length) return <NoMatch things="tags" />;
  return (
    <div ref={tree} role="tree" aria-label="Tags" className={classes.tree}>
      {shown.map((line, index) => {
        const { name, label } = line.tag;
        return (
          <div
            key={name}
            role="treeitem"
            aria-level={line.level}
            aria-posinset={line.position}
            aria-setsize={line.siblings}
            aria-expanded={line.isOpen}
            aria-selected={name === selected}
            tabIndex={index === stop ? 0 : -1}
            className={classes.line}
            style={{ paddingLeft: line.level * 18 - 12 }}
            onFocus={() => setFocused(name)}
            onClick={() => onSelect(name)}
            onKeyDown={(event) => press(event, line, index)}
          >
            <ChevronRight
              size={16}
              aria-hidden
              className={classes.chevron}
              onClick={(event) => (event.stopPropagation(), toggle(name))}
            />
            <TagIcon size={14} aria-hidden />
            <Text span fw={550} truncate flex="0 0 auto" maw="80%">
              {name}
            </Text>
            {label && label.toLowerCase() !== name.toLowerCase() && (
              <Text span size="xs" c={name === selected ? undefined : "dimmed"} truncate>
                {label}
              </Text>
            )}
          </div>
        );
      })}
    </div>
  );
}
