// A search's conditions. They live in the address, under the names that `GET /v1/datasets` gives them.
import { useMemo } from "react";
import { useSearchParams } from "react-router";

import { kindName } from "../parts/labels";

export const LABELS = {
  q: "Words",
  type: "Type",
  source: "Source",
  tag: "Tag",
  signal: "Signal",
  owner: "Owner",
  content_type: "Content type",
  store: "Store",
  security_class: "Security class",
  recorded_from: "Recorded from",
  recorded_until: "Recorded until",
};

export type Parameter = keyof typeof LABELS;
/** None is empty. As a change, an empty one takes that condition off. */
export type Conditions = Partial<Record<Parameter, string>>;
export type Change = (change: Conditions, options?: { replace?: boolean; state?: unknown }) => void;

const PARAMETERS = Object.keys(LABELS) as Parameter[];

/** The change that takes every condition off. */
export const NONE: Conditions = Object.fromEntries(PARAMETERS.map((name) => [name, ""]));

export function valuesOf(conditions: Conditions, name: Parameter): string[] {
  const text = conditions[name] ?? "";
  const values = name === "tag" || name === "signal" ? text.split(",") : [text];
  return [...new Set(values.map((value) => value.trim()).filter(Boolean))];
}

/** Only what the gateway takes for a condition, in one order, so that equal searches look equal. */
function tidy(given: Conditions): Conditions {
  const pairs = PARAMETERS.map((name) => [name, valuesOf(given, name).join(",")]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export const keyOf = (conditions: Conditions): string => JSON.stringify(conditions);

export const isEmpty = (conditions: Conditions): boolean => Object.keys(conditions).length === 0;

export const without = (conditions: Conditions, name: Parameter, value: string): Conditions => ({
  [name]: valuesOf(conditions, name)
    .filter((own) => own !== value)
    .join(","),
});

const CONTENT_TYPES = new Map([
  ["application/json", "JSON"],
  ["application/octet-stream", "Other binary"],
  ["application/pdf", "PDF"],
  ["application/vnd.apache.arrow.file", "Arrow"],
  ["application/vnd.apache.arrow.stream", "Arrow stream"],
  ["application/vnd.apache.parquet", "Parquet"],
  ["application/vnd.ms-excel", "Excel 97–2003"],
  ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "Excel"],
  ["application/x-ndjson", "JSON lines"],
  ["text/csv", "CSV"],
  ["text/plain", "Plain text"],
  ["text/tab-separated-values", "TSV"],
]);

export function valueName(name: Parameter, value: string): string {
  if (name === "content_type") return CONTENT_TYPES.get(value) ?? value;
  return name === "type" ? kindName(value) : value;
}

/** Each condition in words, with the change that takes it off. */
export function described(conditions: Conditions): { text: string; removal: Conditions }[] {
  const { recorded_from, recorded_until, ...others } = conditions;
  const isOnePeriod = recorded_from !== undefined && recorded_from === recorded_until;
  const each = PARAMETERS.flatMap((name) =>
    valuesOf(isOnePeriod ? others : conditions, name).map((value) => ({
      text: `${LABELS[name]}: ${valueName(name, value)}`,
      removal: without(conditions, name, value),
    })),
  );
  const period = { text: `Recorded: ${recorded_from}`, removal: { recorded_from: "", recorded_until: "" } };
  return isOnePeriod ? [...each, period] : each;
}

export function useConditions(): [Conditions, Change] {
  const [parameters, setParameters] = useSearchParams();
  const conditions = useMemo(() => tidy(Object.fromEntries(parameters)), [parameters]);
  const change: Change = (wanted, options) => {
    // The address is ahead of what has been drawn, so two changes in quick succession both count.
    const now = tidy(Object.fromEntries(new URLSearchParams(location.search)));
    const next = tidy({ ...now, ...wanted });
    if (keyOf(next) !== keyOf(now)) setParameters(next, options);
  };
  return [conditions, change];
}
