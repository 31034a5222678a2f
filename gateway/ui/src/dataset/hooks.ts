import { useState } from "react";
import { useSearchParams } from "react-router";

/** A choice that is kept in the address. Null takes it out. */
export function useChoice(name: string): [string | null, (value: string | null) => void] {
  const [all, setAll] = useSearchParams();
  const set = (value: string | null) => {
    // The router's own copy lags behind a choice that was made a moment ago.
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setAll(next, { replace: true, preventScrollReset: true });
  };
  return [all.get(name), set];
}

/** The first of a long list that is already here, and what `More` needs to show the rest. */
export function useFirst<T>(items: readonly T[], step: number) {
  const [count, setCount] = useState(step);
  const more = {
    hasNextPage: items.length > count,
    isFetchingNextPage: false,
    fetchNextPage: () => setCount(count * 2),
  };
  return [items.slice(0, count), more] as const;
}
