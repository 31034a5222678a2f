// A policy in words.
import { Badge, Code, Text } from "@mantine/core";
import { Fragment, type ReactNode } from "react";

import { effectOf, verbsOf } from "../../parts/access";
import { MASKS, type Policy, validity } from "./policy";

/** What a draft still lacks. */
const GAP = "…";

const named = (name: string) => <b style={{ fontWeight: 600 }}>{name}</b>;

function listed(items: ReactNode[], last = "and"): ReactNode {
  if (!items.length) return GAP;
  return items.map((item, index) => (
    <Fragment key={index}>
      {index > 0 && (index === items.length - 1 ? ` ${last} ` : ", ")}
      {item}
    </Fragment>
  ));
}

const phrase = (before: string, name: string | null | undefined) =>
  name && (
    <>
      {before} {named(name)}
    </>
  );

function party(name: string, all: string): ReactNode {
  if (name === "*") return named(all);
  return name.startsWith("user/") ? phrase("the user", name.slice("user/".length)) : named(name);
}

function who({ effect, to, except }: Policy): ReactNode {
  const one = (name: string) => party(name, effect === "deny" ? "anyone" : "everyone");
  return (
    <>
      {listed(to.map(one), effect === "deny" ? "or" : "and")}
      {!!except?.length && <> (except {listed(except.map(one))})</>}
    </>
  );
}

function what({ effect, on, columns }: Policy): ReactNode {
  if (!Object.values(on).some(Boolean)) return GAP;
  const picks = on.tag || on.security_class || on.content_type;
  return (
    <>
      {!!columns?.length && (
        <>
          the {columns.length === 1 ? "column" : "columns"} {listed(columns.map(named))} of{" "}
        </>
      )}
      {picks ? "data" : on.dataset ? named(on.dataset) : effect === "deny" ? "anything" : "everything"}
      {phrase(" tagged", on.tag)}
      {phrase(" of the class", on.security_class)}
      {phrase(" of the type", on.content_type)}
      {picks && phrase(" in", on.dataset)}
      {phrase(" in the source", on.source)}
      {phrase(" in the store", on.store)}
    </>
  );
}

function time(text: string | null | undefined): string | undefined {
  if (!text) return undefined;
  const at = new Date(text);
  if (Number.isNaN(at.getTime())) return text;
  const day = at.toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  return `${day}, ${text.slice(11, 19).replace(/:00$/, "")} UTC`;
}

const sql = (text: string | null | undefined) => (text ? <Code>{text}</Code> : GAP);

function rule(policy: Policy): ReactNode {
  const verbs = verbsOf(policy.actions ?? []);
  switch (policy.effect) {
    case "allow":
      return (
        <>
          Let {who(policy)} {listed(verbs)} {what(policy)}
        </>
      );
    case "deny":
      return (
        <>
          Do not let {who(policy)} {listed(verbs, "or")} {what(policy)}
        </>
      );
    case "filter":
      return (
        <>
          For {who(policy)}, filter {what(policy)} to the rows where {sql(policy.rows)}
        </>
      );
    default: {
      const mask = MASKS.find(({ value }) => value === policy.mask)?.words ?? sql(policy.mask);
      return (
        <>
          For {who(policy)}, mask {what(policy)} with {mask}
        </>
      );
    }
  }
}

export function Sentence({ policy, size }: { policy: Policy; size?: string }) {
  return (
    <Text size={size ?? "sm"} style={{ overflowWrap: "anywhere" }}>
      {rule(policy)}
      {policy.trust_view && ", trusting it to show nothing that is restricted"}
      {phrase(", from", time(policy.valid_from))}
      {phrase(", until", time(policy.valid_until))}.
    </Text>
  );
}

export function EffectBadge({ effect }: { effect: string }) {
  const look = effectOf(effect);
  return (
    <Badge color={look?.color} w={58} flex="none">
      {look?.label ?? effect}
    </Badge>
  );
}

export function ValidityBadge({ policy }: { policy: Policy }) {
  const state = validity(policy);
  if (state === "current") return null;
  return (
    <Badge color={state === "expired" ? "gray" : "yellow"} flex="none">
      {state === "expired" ? "Expired" : "Not yet valid"}
    </Badge>
  );
}
