import { useQuery } from "@tanstack/react-query";

import { api, everyItem } from "../../api/client";

/** Those on what the caller governs. */
export const usePolicies = () =>
  useQuery({
    queryKey: ["list", "policies"],
    queryFn: ({ signal }) => everyItem((cursor) => api.GET("/v1/policies", { params: { query: { cursor } }, signal })),
    staleTime: 10_000,
  });
