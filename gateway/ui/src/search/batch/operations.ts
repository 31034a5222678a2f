/** What a batch can do, in the groups of its menu. */
export const MENU = [
  ["Add tags", "Remove tags", "Add keywords", "Remove keywords"],
  ["Change owner", "Change security class"],
  ["Grant access", "Revoke access"],
  ["Remove from the catalog"],
] as const;

export type Operation = (typeof MENU)[number][number];

/** The gateway refuses a larger batch. */
export const LARGEST_BATCH = 10_000;
