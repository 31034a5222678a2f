// A source's settings while they are typed, and the request that they come to.
import type { Schema } from "../api/types";
import type { Connector } from "./connectors";
import { canBeOutput, isScheduler } from "./kinds";
import { splitKey } from "./patterns";
import type { Governed } from "./source";

export const PASSWORD = "password";

export interface TableOption {
  pattern: string;
  key: string;
  value: string;
}

export interface Draft {
  name: string;
  url: string;
  store: string;
  user: string;
  /** A new source has none until one is chosen. */
  role?: string;
  /** Options and secrets, with the password. Empty is not set, or for a stored secret unchanged; null removes that. */
  values: ReadonlyMap<string, string | null>;
  tables: TableOption[];
}

export function draftOf(source?: Governed): Draft {
  const all = Object.entries(source?.options ?? {}).map(([key, value]) => ({ ...splitKey(key), value }));
  return {
    name: source?.name ?? "",
    url: source?.url ?? "",
    store: source?.store ?? "default",
    user: source?.user ?? "",
    role: source?.role,
    values: new Map(all.filter((own) => !own.pattern).map((own) => [own.key, own.value])),
    tables: all.filter((own) => own.pattern),
  };
}

export const withValue = (draft: Draft, key: string, value: string | null): Draft => ({
  ...draft,
  values: new Map(draft.values).set(key, value),
});

/** Makes a URL of a bare path. */
export function withScheme(url: string, connector?: Connector): string {
  const path = url.trim();
  if (!path.startsWith("/")) return url;
  const isSqlite = connector?.scheme === "sqlite" || /\.(db|sqlite3?)$/i.test(path);
  return `${isSqlite ? "sqlite" : "file"}://${path.replace(/[%?#]/g, encodeURIComponent)}`;
}

/** A name for the source at a URL: its database, file, folder or bucket. A login is never part of it. */
export function nameFrom(url: string): string {
  const place = url.replace(/^.*@/, "").replace(/[?#].*/, "");
  const last = place.split("/").findLast((part) => part.trim()) ?? "";
  if (last.includes(":") || !url.includes("/")) return "";
  const words = last
    .replace(/\.[a-z]\w*\s*$/i, "")
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join("_").slice(0, 63) ?? "";
}

/** Moves a URL's user and password to their own fields. A URL that is in any doubt is left for the gateway to judge. */
export function withLoginApart(draft: Draft): Draft {
  const [, start, user, password, rest] = /^([^/@]+:\/\/)([^/?#@:]*)(?::([^/?#@]*))?@([^@]+)$/.exec(draft.url) ?? [];
  if (!start) return draft;
  try {
    const apart = { ...draft, url: `${start}${rest}`.trim(), user: user ? decodeURIComponent(user) : draft.user };
    return password ? withValue(apart, PASSWORD, decodeURIComponent(password)) : apart;
  } catch {
    return draft;
  }
}

/** The role to show, if there is a choice. A scheduler runs jobs only as an output, so it starts as one. */
export function roleOf(draft: Draft, connector?: Connector, stored?: Governed): string | undefined {
  if (!canBeOutput(connector?.scheme) && stored?.role !== "output") return undefined;
  return draft.role ?? (isScheduler(connector?.scheme) ? "output" : "input");
}

/** What differs from the stored source, or all that is set if there is none. */
export function settingsOf(draft: Draft, connector?: Connector, stored?: Governed): Schema<"SourceSettings"> {
  // What was typed for another connector is not sent. With no connector, the gateway refuses the URL.
  const option = (key: string) => connector?.options.find((own) => own.key === key);
  const wanted = new Map([...draft.values].filter(([key, value]) => value && option(key)));
  const had = new Map(Object.entries(stored?.options ?? {}));
  for (const { pattern, key, value } of draft.tables) {
    const whole = `${pattern}.${key}`;
    // A stored `NAME.path` that is empty still declares a table.
    if (pattern && (value || had.get(whole) === "") && option(key)?.isByTable) wanted.set(whole, value);
  }
  const options = new Map([...wanted].filter(([key, value]) => had.get(key) !== value));
  for (const key of had.keys()) if (!wanted.has(key)) options.set(key, null);
  // The gateway drops the password by itself when it is told of another place for one.
  const isDisplaced = wanted.has("password_env") || wanted.has("password_file");
  for (const key of stored?.secrets ?? []) {
    const isRemoved = draft.values.get(key) === null;
    if (key === PASSWORD ? isRemoved && !isDisplaced : isRemoved || !option(key)) options.set(key, null);
  }
  const typed = { ...draft, url: withScheme(draft.url, connector) };
  const changed = (field: "name" | "url" | "store" | "user") =>
    typed[field].trim() === (stored?.[field] ?? "") ? undefined : typed[field].trim();
  const role = roleOf(draft, connector, stored);
  return {
    name: changed("name"),
    url: changed("url"),
    store: changed("store"),
    user: changed("user"),
    role: role === (stored?.role ?? "input") ? undefined : role,
    password: draft.values.get(PASSWORD) || undefined,
    options: options.size ? Object.fromEntries(options) : undefined,
  };
}
