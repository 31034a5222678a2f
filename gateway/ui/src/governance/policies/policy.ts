import type { Schema } from "../../api/types";

export type Policy = Schema<"Policy">;

export const MASKS = [
  {
    value: "hash",
    label: "Hash",
    words: "a hash",
    hint: "Equal values have equal hashes, so joins and counts still work.",
  },
  {
    value: "last4",
    label: "Last four",
    words: "**** and the last four characters",
    hint: "For text. Other types read as NULL.",
  },
  { value: "null", label: "NULL", words: "NULL", hint: "Every value reads as NULL." },
];

/** Whether a batch made it, to allow one party one dataset. */
export const isGrant = ({ name }: Policy): boolean => /^grant-[0-9a-f]{12}-[0-9a-f]{32}$/.test(name ?? "");

export const partiesOf = (policy: Policy): string[] => [...new Set([...policy.to, ...(policy.except ?? [])])];

export function validity({ valid_from, valid_until }: Policy): "expired" | "future" | "current" {
  if (valid_until && Date.parse(valid_until) <= Date.now()) return "expired";
  return valid_from && Date.parse(valid_from) > Date.now() ? "future" : "current";
}
