import { api, byName } from "../api/client";
import type { Schema } from "../api/types";

/** Sends a query, and gives the answer with its body unread. Without `accept` the gateway chooses the format. */
export type Ask = (signal: AbortSignal, accept?: string) => Promise<Response>;

const streamed = (signal: AbortSignal, accept = "*/*", headers = {}) =>
  ({ signal, parseAs: "stream", headers: { accept, ...headers } }) as const;

export const askSql =
  (body: Schema<"QueryRequest">): Ask =>
  async (signal, accept) =>
    (await api.POST("/v1/query", { body, ...streamed(signal, accept) })).response;

export const askTemplate =
  (name: string, params: Record<string, unknown>): Ask =>
  async (signal, accept) => {
    const body = { params } as Schema<"Values">;
    const request = { ...byName(name), body, ...streamed(signal, accept) };
    return (await api.POST("/v1/templates/{name}/run", request)).response;
  };

export const askSparql =
  (query: string): Ask =>
  async (signal, accept) => {
    const options = streamed(signal, accept, { "content-type": "application/sparql-query" });
    return (await api.POST("/sparql", { body: query, bodySerializer: (text) => text, ...options })).response;
  };
