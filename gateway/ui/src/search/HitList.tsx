import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "react";

import { Hit } from "./Hit";
import { wordsOf } from "./matching";
import classes from "./Search.module.css";
import type { Found } from "./useSearch";
import type { Selection } from "./useSelection";

const USUAL_HEIGHT = 72;

export const focusFirstHit = () =>
  document.querySelector<HTMLElement>(`.${classes.list} [aria-posinset="1"] a`)?.focus();

/** Only the rows near the window are drawn, so that thousands can be loaded. */
export function HitList({ found, selection, isStale }: { found: Found; selection: Selection; isStale: boolean }) {
  const { items, total, conditions } = found;
  const words = useMemo(() => wordsOf(conditions.q ?? ""), [conditions.q]);
  const list = useRef<HTMLUListElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => {
    // Whatever comes or goes above the list changes the page's height too.
    const observer = new ResizeObserver(() => setTop(scrollY + (list.current?.getBoundingClientRect().top ?? 0)));
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);
  const rows = useWindowVirtualizer({
    count: items.length,
    estimateSize: () => USUAL_HEIGHT,
    getItemKey: useCallback((index: number) => items[index]?.id ?? index, [items]),
    scrollMargin: top,
    overscan: 10,
    useFlushSync: false,
  });
  return (
    <ul
      ref={list}
      className={classes.list}
      aria-label="Datasets"
      aria-busy={isStale}
      style={{ height: rows.getTotalSize() }}
    >
      {rows.getVirtualItems().map(({ key, index, start }) => {
        const dataset = items[index];
        return (
          dataset && (
            <li
              key={key}
              ref={rows.measureElement}
              data-index={index}
              aria-posinset={index + 1}
              aria-setsize={total}
              style={{ top: start - top }}
            >
              <Hit dataset={dataset} words={words} isSelected={selection.has(dataset.id)} onToggle={selection.toggle} />
            </li>
          )
        );
      })}
    </ul>
  );
}
