// One dataset, by its id or by its name without quotes.
import { queryOptions, useQuery } from "@tanstack/react-query";

import { api, body } from "./client";
import type { Schema } from "./types";

export const getDataset = (dataset: string) =>
  body(api.GET("/v1/datasets/{dataset}", { params: { path: { dataset } } }));

export const datasetQuery = (dataset: string) =>
  queryOptions({ queryKey: ["dataset", dataset], queryFn: () => getDataset(dataset) });

/** Nothing is asked while none is chosen. */
export const useDataset = (dataset: string | null | undefined) =>
  useQuery({ ...datasetQuery(dataset ?? ""), enabled: !!dataset });

export const curate = (dataset: string, change: Schema<"Curation">) =>
  api.PATCH("/v1/datasets/{dataset}", { params: { path: { dataset } }, body: change });
