// The catalog's names that fit at the cursor.

import { cache } from "../../api/cache";
import { sourceNamesQuery, viewsQuery } from "../../api/lists";
import { kindName } from "../../parts/labels";
import { type Column, datasetLookup, firstPageLookup, tablesAmong, VIEWS } from "../catalog/lookups";
import { isSame } from "../catalog/names";
import type { Named, Scope } from "./scope";

const MOST_DESCRIBED = 8;

export interface Candidate {
  /** What is still to be written, in parts. */
  path: string[];
  detail: string;
  /** A dot and more must follow it. */
  isPrefix?: boolean;
}

/** A name that is half typed often does not exist, and the editor is no place to say so. */
const orNone = <T>(asked: Promise<T[]>): Promise<T[]> => asked.catch(() => []);

async function columnsOf({ path }: Named): Promise<Column[]> {
  if (!isSame(path[0] ?? "", VIEWS)) {
    const source = (await cache.fetchQuery(sourceNamesQuery)).find(({ name }) => isSame(name, path[0] ?? ""));
    return source ? (await cache.fetchQuery(datasetLookup(path.with(0, source.name).join(".")))).variables : [];
  }
  const views = await cache.fetchQuery(viewsQuery);
  return views.find(({ name }) => isSame(name ?? "", path.at(-1) ?? ""))?.columns ?? [];
}

async function columns(tables: Named[]): Promise<Candidate[]> {
  const all = await Promise.all(tables.slice(0, MOST_DESCRIBED).map((table) => orNone(columnsOf(table))));
  return all.flat().map(({ name, type }) => ({ path: [name], detail: type }));
}

/** One page of the source or the catalog and, if there is more, one of what a search finds. */
async function datasets(source: string | undefined, typed: string) {
  const first = await cache.fetchQuery(firstPageLookup({ source }));
  // A search takes a word as a beginning from three letters on.
  const q = typed
    .replace(/(?<!\p{L})\p{L}{1,2}$/u, "")
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
  if (!first.next || !q) return first.items;
  return [...first.items, ...(await cache.fetchQuery(firstPageLookup({ source, q }))).items];
}

async function tables({ qualifier, typed }: Scope): Promise<Candidate[]> {
  const [head, schema] = qualifier;
  const sources = await cache.fetchQuery(sourceNamesQuery);
  const source = sources.find(({ name }) => head !== undefined && isSame(name, head));
  const [found, views] = await Promise.all([
    source || head === undefined ? orNone(datasets(source?.name, typed)) : [],
    isSame(head ?? VIEWS, VIEWS) ? orNone(cache.fetchQuery(viewsQuery)) : [],
  ]);
  const all = [
    // After a schema, even the default one, the names are wanted in full.
    ...tablesAmong(found, schema === undefined ? sources : []).map(({ path, type }) => ({
      path: schema !== undefined && path.length === 2 ? path.toSpliced(1, 0, source?.default_schema ?? "") : path,
      detail: kindName(type),
    })),
    ...views.map(({ name }) => ({ path: [VIEWS, name ?? ""], detail: "gateway view" })),
    ...sources.map(({ name }) => ({ path: [name], detail: "source", isPrefix: true })),
  ];
  return all
    .filter(({ path }) => path.length > qualifier.length && qualifier.every((part, at) => isSame(part, path[at] ?? "")))
    .map((own) => ({ ...own, path: own.path.slice(qualifier.length) }));
}

export async function candidates(scope: Scope): Promise<Candidate[]> {
  if (scope.wantsTable) return orNone(tables(scope));
  const nameOf = ({ alias, path }: Named) => alias ?? path.at(-1) ?? "";
  const last = scope.qualifier.at(-1);
  if (last === undefined) {
    const aliases = scope.tables.map((own) => ({ path: [nameOf(own)], detail: own.path.join("."), isPrefix: true }));
    return [...(await columns(scope.tables)), ...aliases];
  }
  const meant = scope.tables.filter((table) => isSame(nameOf(table), last));
  return meant.length ? columns(meant) : orNone(tables(scope));
}
