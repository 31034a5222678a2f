// The short lists that several pages choose from.
import { useQuery } from "@tanstack/react-query";

import { api, everyItem } from "./client";

const from = (cursor?: string) => ({ params: { query: { cursor } } });

function useList<T>(name: string, page: Parameters<typeof everyItem<T>>[0], enabled = true) {
  return useQuery({ queryKey: ["list", name], queryFn: () => everyItem(page), staleTime: 10_000, enabled });
}

export const useStores = () => useList("stores", (cursor) => api.GET("/v1/stores", from(cursor)));
/** For whoever governs a source, this asks it whether it is up. */
export const useSources = () => useList("sources", (cursor) => api.GET("/v1/sources", from(cursor)));
/** Their names, stores and default schemas. It asks no source anything. */
export const useSourceNames = () =>
  useList("source names", (cursor) => api.GET("/v1/sources", { params: { query: { cursor, details: false } } }));
export const useTags = () => useList("tags", (cursor) => api.GET("/v1/tags", from(cursor)));
export const useViews = () => useList("views", (cursor) => api.GET("/v1/views", from(cursor)));
export const useTemplates = () => useList("templates", (cursor) => api.GET("/v1/templates", from(cursor)));
/** Only administrators may list users. */
export const useUsers = (enabled = true) => useList("users", (cursor) => api.GET("/v1/users", from(cursor)), enabled);
