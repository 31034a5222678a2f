import { useEffect, useEffectEvent, useRef } from "react";
import { useLocation, useNavigate } from "react-router";

import type { toSql } from "../../parts/links";

/** Takes the statement that a `toSql` link brought, once. */
export function useArrival(take: (sql: string, run: boolean) => void): void {
  const { key, pathname, search, state } = useLocation();
  const navigate = useNavigate();
  const taken = useRef<string>(undefined);
  const arrive = useEffectEvent(async () => {
    const { sql, run } = (state ?? {}) as Partial<ReturnType<typeof toSql>["state"]>;
    if (typeof sql !== "string" || taken.current === key) return;
    taken.current = key;
    // It leaves the history first, or a reload or Back would bring it again.
    await navigate({ pathname, search }, { replace: true });
    take(sql, run === true);
  });
  useEffect(() => void arrive(), [key]);
}
