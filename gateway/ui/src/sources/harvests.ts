import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef } from "react";

import { api, body } from "../api/client";

/** The harvests in progress. The gateway answers from its own memory, so polling costs the sources nothing. */
export const useHarvests = (milliseconds = 4000, enabled = true) =>
  useQuery({
    queryKey: ["harvests"],
    queryFn: async () => (await body(api.GET("/v1/harvests"))).items,
    refetchInterval: milliseconds,
    enabled,
  });

/** Calls back when fewer harvests run than before. */
export function useHarvestEnd(running: number, onEnd: () => unknown): void {
  const before = useRef(running);
  const end = useEffectEvent(onEnd);
  useEffect(() => {
    if (running < before.current) end();
    before.current = running;
  }, [running]);
}
