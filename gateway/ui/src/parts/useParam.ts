// Choices that are kept in the address.
import { useState } from "react";
import { useSearchParams } from "react-router";

/** Sets some parameters and keeps the others, with no step in the history. An empty one is taken out. */
export function useParamChange(): (names: readonly string[], value: string | null) => void {
  const [, setParams] = useSearchParams();
  return (names, value) => {
    // The router's own copy lags behind a change that was made a moment ago.
    const next = new URLSearchParams(location.search);
    for (const name of names) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setParams(next, { replace: true, preventScrollReset: true });
  };
}

export function useParam(name: string): [string | null, (value: string | null) => void] {
  const [params] = useSearchParams();
  const change = useParamChange();
  return [params.get(name) || null, (value) => change([name], value)];
}

/** The props of a field for a parameter. The address follows a keystroke too late to hold the caret in its place. */
export function useTypedParam(name: string) {
  const [kept, keep] = useParam(name);
  const [typed, setTyped] = useState<string>();
  return {
    value: typed ?? kept ?? "",
    onChange: (value: string) => (setTyped(value), keep(value)),
    onBlur: () => setTyped(undefined),
  };
}
