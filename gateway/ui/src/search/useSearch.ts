import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";

import { api, body } from "../api/client";
import type { Schema } from "../api/types";
import type { Conditions } from "./conditions";

/** The first page is short, since every few keys ask for one. */
const FIRST_PAGE = 50;
const LATER_PAGE = 250;

/** An answer, with the conditions that it is the answer to. */
export type Found = Omit<Schema<"SearchPage">, "next"> & { conditions: Conditions };

function joined({ pages }: { pages: Found[] }): Found | undefined {
  // A dataset whose rank changes between two pages may be in both.
  const items = new Map(pages.flatMap((page) => page.items).map((item) => [item.id, item]));
  return pages[0] && { ...pages[0], items: [...items.values()] };
}

/** The last answer stays until the next has come, and a request that is no longer wanted is aborted. */
export function useSearch(conditions: Conditions) {
  return useInfiniteQuery({
    queryKey: ["search", conditions],
    queryFn: async ({ pageParam: cursor, signal }) => {
      const query = {
        ...conditions,
        ...(cursor ? { cursor, limit: LATER_PAGE } : { facets: true, limit: FIRST_PAGE }),
      };
      return { ...(await body(api.GET("/v1/datasets", { params: { query }, signal }))), conditions };
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last) => last.next ?? undefined,
    select: joined,
    placeholderData: keepPreviousData,
  });
}
