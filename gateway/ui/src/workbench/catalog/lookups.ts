// What the editor and the browser beside it ask of the catalog. None of it is SQL, so none of it leaves a receipt.
import { queryOptions } from "@tanstack/react-query";

import { api, body } from "../../api/client";
import { datasetQuery } from "../../api/datasets";
import type { Schema } from "../../api/types";
import { pathOf } from "./names";

export const VIEWS = "views";
const PAGE = 200;
const staleTime = 30_000;

export interface Column {
  name: string;
  type: string;
}

export interface Table {
  id: string;
  type: string;
  /** Its shortest name in SQL, in parts. */
  path: string[];
}

export const datasetLookup = (dataset: string) => queryOptions({ ...datasetQuery(dataset), staleTime });

export interface Conditions {
  source?: string;
  q?: string;
}

export const datasetPage = (conditions: Conditions, cursor?: string, signal?: AbortSignal) =>
  api.GET("/v1/datasets", { params: { query: { ...conditions, limit: PAGE, cursor } }, signal });

export const firstPageLookup = (conditions: Conditions) =>
  queryOptions({
    queryKey: ["workbench", "first-page", conditions],
    queryFn: () => body(datasetPage(conditions)),
    staleTime,
  });

/** Those that have rows. */
export function tablesAmong(datasets: Schema<"DatasetSummary">[], sources: Schema<"Source">[]): Table[] {
  const defaults = new Map(sources.map((source) => [source.name, source.default_schema]));
  return datasets.flatMap(({ id, type, source, sql_name }) => {
    const path = pathOf(sql_name ?? "");
    const isInDefault = path.length === 3 && path[1] === defaults.get(source);
    return sql_name ? [{ id, type, path: isInDefault ? path.toSpliced(1, 1) : path }] : [];
  });
}
