import { type QueryKey, useInfiniteQuery } from "@tanstack/react-query";

import { body } from "./client";

const joined = <T>({ pages }: { pages: { items: T[] }[] }): T[] => pages.flatMap((own) => own.items);

/** A list that may be long, a page at a time. `data` is the items so far; `More` fetches the next. */
export function usePages<T>(
  queryKey: QueryKey,
  page: (cursor: string | undefined, signal: AbortSignal) => Promise<{ data?: { items: T[]; next?: string | null } }>,
) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam, signal }) => body(page(pageParam, signal)),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last) => last.next ?? undefined,
    select: joined<T>,
  });
}
