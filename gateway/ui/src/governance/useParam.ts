import { useSearchParams } from "react-router";

/** One parameter of the address. It is left out while it is empty. */
export function useParam(name: string): [string, (value: string | null) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value: string | null) => {
    // The router's own copy lags behind quick changes.
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true, preventScrollReset: true });
  };
  return [params.get(name) ?? "", set];
}
