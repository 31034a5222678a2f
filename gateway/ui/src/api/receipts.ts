import { useQuery } from "@tanstack/react-query";
import { isSafeNumber, LosslessNumber, parse } from "lossless-json";

import { api, body } from "./client";
import type { Schema } from "./types";

export const queryIdOf = (response: Response) => response.headers.get("x-vlake-query-id") ?? undefined;

/** A parameter keeps all its digits, if it is written with lossless-json's `stringify`. */
export async function fetchReceipt(id: string, signal: AbortSignal): Promise<Schema<"Receipt">> {
  const text = await body(api.GET("/v1/queries/{id}", { params: { path: { id } }, signal, parseAs: "text" }));
  return parse(text, null, (own) => (isSafeNumber(own) ? Number(own) : new LosslessNumber(own))) as Schema<"Receipt">;
}

/** A query's receipt, which is fetched again until the query has ended. */
export function useReceipt(id: string | undefined) {
  return useQuery({
    queryKey: ["receipt", id],
    queryFn: ({ signal }) => fetchReceipt(id ?? "", signal),
    enabled: id !== undefined,
    refetchInterval: ({ state }) => (state.data?.state === "running" && !state.error ? 1000 : false),
  });
}
