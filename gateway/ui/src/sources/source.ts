import { useQuery } from "@tanstack/react-query";

import { api, body, byName } from "../api/client";
import type { Schema } from "../api/types";

/** A source as its stewards and administrators are told of it. */
export type Governed = Schema<"Source">;
/** Anyone else is told none of its details. */
export type Source = Omit<Governed, keyof Schema<"SourceDetails">> & Partial<Schema<"SourceDetails">>;

export const isGoverned = (source: Source): source is Governed => source.state !== undefined;

/** It asks the source whether it is up, so it is never polled. */
export const getSource = (name: string): Promise<Governed> => body(api.GET("/v1/sources/{name}", byName(name)));

export const useSource = (name: string) =>
  useQuery<Source>({
    queryKey: ["sources", name],
    queryFn: () => getSource(name),
    staleTime: 10_000,
  });

export const changeSource = (name: string, settings: Schema<"SourceSettings">): Promise<Governed> =>
  body(api.PATCH("/v1/sources/{name}", { ...byName(name), body: settings }));
