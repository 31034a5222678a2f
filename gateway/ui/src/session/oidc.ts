// OpenID Connect's authorization code flow, with PKCE. The gateway redeems the code, so that the page talks to no
// other origin and the provider needs no CORS.
import createClient from "openapi-fetch";

import { Problem } from "../api/problem";
import { reach } from "../api/reach";
import type { paths } from "../api/schema";
import type { Schema } from "../api/types";
import { type Credentials, credentials, keep } from "./credentials";

const KEY = "vlake.signing-in";
const anonymous = createClient<paths>({ baseUrl: location.origin, fetch: reach });

export const CALLBACK = `${location.origin}${import.meta.env.BASE_URL}callback`;

const encoded = (bytes: Uint8Array) =>
  btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
const random = () => encoded(crypto.getRandomValues(new Uint8Array(32)));

async function redeem(grant: Schema<"OidcGrant">): Promise<Credentials> {
  const { data } = await anonymous.POST("/v1/sign-in/oidc", { body: grant });
  const granted = { token: data?.token, refreshToken: data?.refresh_token ?? grant.refresh_token ?? undefined };
  keep(granted);
  return granted;
}

/** Leaves for the provider's own page. */
export async function begin(): Promise<void> {
  if (!isSecureContext) throw new Error("single sign-on needs the gateway to be reached by https://");
  const { data } = await anonymous.GET("/v1/sign-in/oidc");
  const [state, verifier] = [random(), random()];
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  const url = new URL(data?.url ?? "");
  const own = { state, redirect_uri: CALLBACK, code_challenge: encoded(new Uint8Array(digest)) };
  Object.entries(own).forEach(([name, value]) => url.searchParams.set(name, value));
  sessionStorage.setItem(KEY, JSON.stringify({ state, verifier, page: location.href }));
  location.assign(url);
}

/** Takes the provider's answer from the address, and puts back the page that the user had asked for. */
export async function finish(): Promise<void> {
  const answer = new URLSearchParams(location.search);
  const begun = JSON.parse(sessionStorage.getItem(KEY) ?? "{}") as Partial<
    Record<"state" | "verifier" | "page", string>
  >;
  sessionStorage.removeItem(KEY);
  history.replaceState(null, "", begun.page ?? import.meta.env.BASE_URL);
  if (answer.get("state") !== begun.state) throw new Error("this sign-in was not begun in this tab; try again");
  const code = answer.get("code");
  if (!code)
    throw new Error(`the identity provider refused: ${answer.get("error_description") ?? answer.get("error")}`);
  await redeem({ code, code_verifier: begun.verifier, redirect_uri: CALLBACK });
}

const renewals = new WeakMap<Credentials, Promise<Credentials | undefined>>();

/** New credentials for ones that were refused, if the provider still gives them. */
export function renew(refused: Credentials): Promise<Credentials | undefined> | undefined {
  if (refused.refreshToken && refused === credentials() && !renewals.has(refused)) {
    const failed = (error: unknown) => {
      if (error instanceof Problem && error.status === 401) return undefined;
      renewals.delete(refused);
      throw error;
    };
    renewals.set(refused, redeem({ refresh_token: refused.refreshToken }).catch(failed));
  }
  return renewals.get(refused);
}

export async function methods(): Promise<Schema<"SignInMethods"> | undefined> {
  return (await anonymous.GET("/v1/sign-in")).data;
}
