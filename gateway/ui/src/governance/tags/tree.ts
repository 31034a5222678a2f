import type { Schema } from "../../api/types";

export type Tag = Schema<"Tag"> & { name: string };

export const named = (tags: Schema<"Tag">[]): Tag[] => tags.map((tag) => ({ ...tag, name: tag.name ?? "" }));

/** A tag's name and those above it. The last may be an imported concept. */
export function upwards(tags: Tag[]): (name: string) => string[] {
  const broader = new Map(tags.map((tag) => [tag.name, tag.broader]));
  return (name) => {
    const chain = new Set([name]);
    // Iteration reaches what is added on the way.
    for (const own of chain) chain.add(broader.get(own) ?? own);
    return [...chain];
  };
}

export interface Line {
  tag: Tag;
  level: number;
  position: number;
  siblings: number;
  /** Undefined if nothing is beneath it. */
  isOpen?: boolean;
}

/** The tree's lines, top to bottom: the tags that match, beneath those that lead to them. */
export function lines(tags: Tag[], matches: (tag: Tag) => boolean, closed: ReadonlySet<string>): Line[] {
  const above = upwards(tags);
  const kept = new Set(tags.filter(matches).flatMap(({ name }) => above(name)));
  const own = new Set(tags.map(({ name }) => name));
  const beneath = new Map<string | undefined, Tag[]>();
  for (const tag of tags.filter(({ name }) => kept.has(name))) {
    const parent = tag.broader && own.has(tag.broader) ? tag.broader : undefined;
    if (!beneath.has(parent)) beneath.set(parent, []);
    beneath.get(parent)?.push(tag);
  }
  const walk = (parent: string | undefined, level: number): Line[] =>
    (beneath.get(parent) ?? []).flatMap((tag, index, { length }) => {
      const isOpen = beneath.has(tag.name) ? !closed.has(tag.name) : undefined;
      return [
        { tag, level, position: index + 1, siblings: length, isOpen },
        ...(isOpen ? walk(tag.name, level + 1) : []),
      ];
    });
  return walk(undefined, 1);
}
