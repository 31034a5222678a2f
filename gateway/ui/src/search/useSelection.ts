import { useCallback, useMemo, useState } from "react";

import { type Conditions, keyOf } from "./conditions";
import type { Found } from "./useSearch";

/** What a batch is to change: these datasets, or all that these conditions find. */
export type Target = { count: number } & ({ ids: string[] } | { conditions: Conditions });

interface Picked {
  ids: ReadonlySet<string> | "all";
  /** Where a range begins. */
  last?: string;
}

const NOTHING: Picked = { ids: new Set() };

export type Selection = ReturnType<typeof useSelection>;

/** A selection ends when the conditions change, and none begins until the answer to the new ones is shown. */
export function useSelection({ items, total, conditions, corrected }: Found, asked: Conditions) {
  const [picked, setPicked] = useState(NOTHING);
  const [seen, setSeen] = useState(keyOf(asked));
  if (seen !== keyOf(asked)) {
    setSeen(keyOf(asked));
    setPicked(NOTHING);
  }
  const isStale = keyOf(conditions) !== keyOf(asked);
  const loaded = useMemo(() => items.map(({ id }) => id), [items]);
  const toggle = useCallback(
    (id: string, isRange: boolean) => {
      if (isStale) return;
      setPicked(({ ids: before, last }) => {
        const ids = new Set(before === "all" ? loaded : before);
        const here = loaded.indexOf(id);
        const there = isRange && last && loaded.includes(last) ? loaded.indexOf(last) : here;
        const act = ids.has(id) ? "delete" : "add";
        for (const own of loaded.slice(Math.min(here, there), Math.max(here, there) + 1)) ids[act](own);
        return { ids, last: id };
      });
    },
    [loaded, isStale],
  );

  const has = (id: string) => picked.ids === "all" || picked.ids.has(id);
  // One that a newer answer no longer lists is no longer selected.
  const ids = loaded.filter(has);
  const isAll = picked.ids === "all" && !corrected;
  const target: Target = isAll ? { count: total, conditions } : { count: ids.length, ids };
  return {
    target,
    has,
    toggle,
    hasEveryLoaded: ids.length === loaded.length,
    selectLoaded: () => setPicked(isStale ? NOTHING : { ids: new Set(loaded) }),
    selectAll: () => setPicked({ ids: "all" }),
    clear: () => setPicked(NOTHING),
  };
}
