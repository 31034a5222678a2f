// A policy as its form holds it. A draft keeps what was typed for another effect, and `toPolicy` leaves that out.

import type { Schema } from "../../api/types";
import { ACTIONS } from "../../parts/access";
import { MASKS, type Policy } from "./policy";

const SELECTORS = ["store", "source", "dataset", "tag", "security_class", "content_type"] as const;
export type Selector = (typeof SELECTORS)[number];

export interface Draft {
  name: string;
  effect: string;
  to: string[];
  except: string[];
  /** None for the effect's default. */
  actions?: string[];
  on: Schema<"Target">;
  columns: string[];
  rows: string;
  /** One of `MASKS`, or `sql`. */
  mask: string;
  maskSql: string;
  trustView: boolean;
  validFrom: string;
  validUntil: string;
}

export interface FieldsProps {
  draft: Draft;
  change: (part: Partial<Draft>) => void;
}

export const selectors = (valueOf: (key: Selector) => string | null | undefined): Schema<"Target"> =>
  Object.fromEntries(SELECTORS.map((key) => [key, valueOf(key)]).filter(([, value]) => value));

export function toDraft(policy: Policy): Draft {
  const mask = policy.mask ?? "hash";
  const isPreset = MASKS.some(({ value }) => value === mask);
  return {
    name: policy.name ?? "",
    effect: policy.effect,
    to: policy.to,
    except: policy.except ?? [],
    actions: policy.actions ?? undefined,
    on: policy.on,
    columns: policy.columns ?? [],
    rows: policy.rows ?? "",
    mask: isPreset ? mask : "sql",
    maskSql: isPreset ? "" : mask,
    trustView: policy.trust_view ?? false,
    validFrom: policy.valid_from ?? "",
    validUntil: policy.valid_until ?? "",
  };
}

const computes = ({ effect }: Draft): boolean => effect === "filter" || effect === "mask";
export const canTrust = ({ effect, on }: Draft): boolean => effect === "allow" && !!on.dataset;

/** Columns, filters and masks bear only on reading. */
export const canHave = (draft: Draft, action: string): boolean =>
  action === "read" || action === "display" || !(computes(draft) || draft.columns.length);

export function actionsOf(draft: Draft): string[] {
  const all = ACTIONS.map(({ value }) => value);
  const chosen = draft.actions ?? (draft.effect === "deny" && !draft.columns.length ? all : ["read"]);
  return all.filter((action) => chosen.includes(action) && canHave(draft, action));
}

export function toPolicy(draft: Draft): Policy {
  const { effect, except, columns } = draft;
  return {
    name: draft.name,
    effect,
    to: draft.to,
    except: except.length ? except : undefined,
    actions: actionsOf(draft),
    on: selectors((key) => draft.on[key]),
    // They stay when the dataset is cleared: the gateway then refuses, where leaving them out would widen an allow.
    columns: effect !== "filter" && columns.length ? columns : undefined,
    rows: (effect === "filter" && draft.rows) || undefined,
    mask: (effect === "mask" && (draft.mask === "sql" ? draft.maskSql : draft.mask)) || undefined,
    trust_view: (canTrust(draft) && draft.trustView) || undefined,
    valid_from: draft.validFrom || undefined,
    valid_until: draft.validUntil || undefined,
  };
}
