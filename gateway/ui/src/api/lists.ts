// The short lists that several pages choose from.
import { queryOptions, useQuery } from "@tanstack/react-query";

import { api, everyItem } from "./client";

const from = (cursor?: string) => ({ params: { query: { cursor } } });

function list<T>(name: string, page: Parameters<typeof everyItem<T>>[0]) {
  return queryOptions({ queryKey: ["list", name], queryFn: () => everyItem(page), staleTime: 10_000 });
}

/** Their names, stores and default schemas. It asks no source anything. */
export const sourceNamesQuery = list("source names", (cursor) =>
  api.GET("/v1/sources", { params: { query: { cursor, details: false } } }),
);
export const viewsQuery = list("views", (cursor) => api.GET("/v1/views", from(cursor)));

export const useSourceNames = () => useQuery(sourceNamesQuery);
/** For whoever governs a source, this asks it whether it is up. */
export const useSources = () => useQuery(list("sources", (cursor) => api.GET("/v1/sources", from(cursor))));
export const useStores = () => useQuery(list("stores", (cursor) => api.GET("/v1/stores", from(cursor))));
export const useTags = () => useQuery(list("tags", (cursor) => api.GET("/v1/tags", from(cursor))));
export const useVocabularies = () =>
  useQuery(list("vocabularies", (cursor) => api.GET("/v1/vocabularies", from(cursor))));
export const useViews = () => useQuery(viewsQuery);
export const useTemplates = () => useQuery(list("templates", (cursor) => api.GET("/v1/templates", from(cursor))));
/** Those on what the caller governs. */
export const usePolicies = (enabled = true) =>
  useQuery({ ...list("policies", (cursor) => api.GET("/v1/policies", from(cursor))), enabled });
/** Only administrators may list users. */
export const useUsers = (enabled = true) =>
  useQuery({ ...list("users", (cursor) => api.GET("/v1/users", from(cursor))), enabled });
