import { MutationCache, QueryClient } from "@tanstack/react-query";

/**
 * A tag, a policy or a harvest can change what any page shows, so every mutation that succeeds has all answers fetched
 * again. One that stores nothing says so with `meta: { readOnly: true }`.
 */
export const cache: QueryClient = new QueryClient({
  defaultOptions: {
    // Some answers cost a source a query, so none is asked for again unprompted. The gateway may be on this machine.
    queries: {
      retry: false,
      refetchOnWindowFocus: false,
      refetchOnReconnect: false,
      networkMode: "always",
      // Sharing copies objects key by key, and so would lose a column or an attribute named __proto__.
      structuralSharing: false,
    },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onSuccess: (_answer, _input, _context, mutation) => {
      if (!mutation.meta?.readOnly) void cache.invalidateQueries();
    },
  }),
});
