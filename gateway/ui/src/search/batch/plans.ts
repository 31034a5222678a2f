import type { Schema } from "../../api/types";
import { ACTIONS, verbsOf } from "../../parts/access";
import type { Operation } from "./operations";

/** What has been filled in. Each operation reads its own part. */
export interface Draft {
  /** Tags, keywords or parties. */
  names: string[];
  /** An owner or a class. */
  name: string;
  actions: string[];
}

interface Plan {
  field?: "tags" | "keywords" | "owner" | "class" | "parties";
  /** The actions that are ticked at first. */
  actions?: string[];
  /** What the user should know before they confirm. */
  note?: string;
  change: (draft: Draft) => Schema<"Batch">;
  /** What will happen, up to the number of datasets. */
  sentence: (draft: Draft) => string;
}

const lists = new Intl.ListFormat("en-GB");
const quoted = (names: string[]) => lists.format(names.map((name) => `“${name}”`));
const parties = (names: string[]) => lists.format(names.map((name) => (name === "*" ? "everyone" : `“${name}”`)));
const verbs = (actions: string[]) => lists.format(verbsOf(actions));

export const PLANS: Record<Operation, Plan> = {
  "Add tags": {
    field: "tags",
    note: "A tag goes on the whole dataset, so a mask on that tag covers every column.",
    change: ({ names }) => ({ add: { tags: names } }),
    sentence: ({ names }) => `Add ${quoted(names)} to the tags of`,
  },
  "Remove tags": {
    field: "tags",
    note: "Policies on a tag no longer apply once it is off. Columns keep their own tags.",
    change: ({ names }) => ({ remove: { tags: names } }),
    sentence: ({ names }) => `Remove ${quoted(names)} from the tags of`,
  },
  "Add keywords": {
    field: "keywords",
    change: ({ names }) => ({ add: { keywords: names } }),
    sentence: ({ names }) => `Add ${quoted(names)} to the keywords of`,
  },
  "Remove keywords": {
    field: "keywords",
    change: ({ names }) => ({ remove: { keywords: names } }),
    sentence: ({ names }) => `Remove ${quoted(names)} from the keywords of`,
  },
  "Change owner": {
    field: "owner",
    change: ({ name }) => ({ owner: name || null }),
    sentence: ({ name }) => (name ? `Make “${name}” the owner of` : "Take the owner off"),
  },
  "Change security class": {
    field: "class",
    note: "A dataset has one class. Policies on the class that it had no longer apply to it.",
    change: ({ name }) => ({ security_class: name || null }),
    sentence: ({ name }) => (name ? `Make “${name}” the security class of` : "Take the security class off"),
  },
  "Grant access": {
    field: "parties",
    actions: ["read"],
    note: "This saves a policy for each party and dataset. Denials, filters and masks still apply.",
    change: ({ names, actions }) => ({ grant: { to: names, actions } }),
    sentence: ({ names, actions }) => `Allow ${parties(names)} to ${verbs(actions)}`,
  },
  "Revoke access": {
    field: "parties",
    actions: ACTIONS.map(({ value }) => value),
    note: "This takes back only what was granted in this way. Other policies stay as they are.",
    change: ({ names, actions }) => ({ revoke: { to: names, actions } }),
    sentence: ({ names, actions }) => `Take back from ${parties(names)} the right to ${verbs(actions)}`,
  },
  "Remove from the catalog": {
    note: "Their data is not touched. A harvest that finds one again brings it back, unless its source excludes it.",
    change: () => ({ delete: true }),
    sentence: () => "Remove",
  },
};

/** Why the draft cannot be sent yet. */
export function lack({ field }: Plan, { names, actions }: Draft): string | undefined {
  if (field === "tags" && names.length === 0) return "Choose at least one tag.";
  if (field === "keywords" && names.length === 0) return "Give at least one keyword.";
  if (field === "parties" && names.length === 0) return "Name at least one group or user.";
  if (field === "parties" && actions.length === 0) return "Choose at least one action.";
}
