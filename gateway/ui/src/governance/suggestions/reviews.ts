import { api, byName } from "../../api/client";
import { curate, getDataset } from "../../api/datasets";
import { isThere } from "../../api/guards";
import type { Schema } from "../../api/types";

export type Review = Schema<"Review">;

export const KINDS = [
  { value: "suggestion", label: "Suggested tag", color: "violet" },
  { value: "new_column", label: "New column", color: "orange" },
  { value: "possible_rename", label: "Possible rename", color: "orange" },
  { value: "closed", label: "Closed view", color: "gray" },
  { value: "misfit", label: "Policy misfit", color: "red" },
];

const columnOf = ({ dataset, column }: Review) => JSON.stringify([dataset, column]);

/**
 * Any decision on a column also stops hiding it as new. So a suggestion for a new column becomes part of that item,
 * where it cannot be dismissed without a preview.
 */
export function merged(reviews: Review[]): Review[] {
  const ofKind = (kind: string) =>
    new Map(reviews.filter((own) => own.kind === kind).map((own) => [columnOf(own), own]));
  const [suggested, added] = [ofKind("suggestion"), ofKind("new_column")];
  return reviews
    .filter((own) => own.kind !== "suggestion" || !added.has(columnOf(own)))
    .map((own) => (own.kind === "new_column" ? { ...own, tag: suggested.get(columnOf(own))?.tag } : own));
}

/** Adds tags, or none, to the item's column. */
export async function tagColumn({ dataset, column, tag }: Review, tags: string[]): Promise<void> {
  if (!column) return;
  // The gateway suggests `personal` even to a lake that has no such tag.
  if (tag && tags.includes(tag)) {
    const at = byName(tag);
    if (!(await isThere(api.GET("/v1/tags/{name}", at)))) await api.PUT("/v1/tags/{name}", { ...at, body: {} });
  }
  // A PATCH names all of a column's tags, and someone may have given it some since the queue was read.
  const now = await getDataset(dataset);
  const had = new Map(Object.entries(now.column_tags)).get(column) ?? [];
  await curate(now.id, { column_tags: { [column]: [...new Set([...had, ...tags])] } });
}
