import { useQuery } from "@tanstack/react-query";

import { api, body } from "../api/client";
import type { Schema } from "../api/types";
import type { Column } from "./answer";

export const queryIdOf = (response: Response) => response.headers.get("x-vlake-query-id") ?? undefined;

// The route also gives RDF, so the generated client has no one type for it.
export const fetchReceipt = (id: string, signal: AbortSignal) =>
  body(api.GET("/v1/queries/{id}", { params: { path: { id } }, signal })) as Promise<Schema<"Receipt">>;

/** A query's receipt, which is fetched again until the query has ended. */
export function useReceipt(id: string | undefined) {
  return useQuery({
    queryKey: ["receipt", id],
    queryFn: ({ signal }) => fetchReceipt(id ?? "", signal),
    enabled: id !== undefined,
    refetchInterval: ({ state }) => (state.data?.state === "running" && !state.error ? 1000 : false),
  });
}

/** A receipt names the datasets' columns and not the answer's, so one is taken as masked only if its name leaves no doubt. */
export function maskedColumns(columns: Column[], receipt?: Schema<"Receipt">): boolean[] {
  return columns.map(({ name }) => {
    const uses = receipt?.columns.filter((use) => use.name === name) ?? [];
    return (
      uses.length > 0 && uses.every((use) => use.masked) && columns.filter((own) => own.name === name).length === 1
    );
  });
}
