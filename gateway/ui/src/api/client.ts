import createClient from "openapi-fetch";

import { credentials, forget } from "../session/credentials";
import { renew } from "../session/oidc";
import { Problem } from "./problem";
import { reach } from "./reach";
import type { paths } from "./schema";

/** Sends a request as the signed-in user. Any answer but a success is thrown as a `Problem`. */
async function signed(request: Request): Promise<Response> {
  const attempt = (token?: string) => {
    const copy = request.clone();
    if (token) copy.headers.set("authorization", `Bearer ${token}`);
    return reach(copy);
  };
  const own = credentials();
  try {
    return await attempt(own?.token);
  } catch (error) {
    if (!(error instanceof Problem) || error.status !== 401) throw error;
    const renewed = own && (await renew(own));
    if (renewed) return attempt(renewed.token);
    if (own === credentials()) forget(error.message);
    throw error;
  }
}

/** Every route, typed by the OpenAPI document. */
export const api = createClient<paths, "application/json">({ baseUrl: location.origin, fetch: signed });

/** The parameters of a route such as `/v1/tags/{name}`. */
export const byName = (name: string) => ({ params: { path: { name } } });

/** The body of an answer: `await body(api.GET("/v1/me"))`. */
export async function body<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** Every item of a list that is known to be short, such as the sources or the tags. */
export async function everyItem<T>(
  page: (cursor?: string) => Promise<{ data?: { items: T[]; next?: string | null } }>,
): Promise<T[]> {
  const all: T[] = [];
  let cursor: string | undefined;
  do {
    const { items, next } = await body(page(cursor));
    all.push(...items);
    cursor = next ?? undefined;
  } while (cursor);
  return all;
}
