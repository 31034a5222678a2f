// What policies do, as each page tells it.
import { Anchor, Badge, Group, Text } from "@mantine/core";
import { Link } from "react-router";

import { to } from "./links";

/** In the order of growing power. The labels are the words of the API and the manual. */
export const ACTIONS = [
  { value: "display", label: "Display", means: "See it in the catalog" },
  { value: "read", label: "Read", means: "Query and download it" },
  { value: "modify", label: "Modify", means: "Describe it, and report on it" },
  { value: "delete", label: "Delete", means: "Remove it from the catalog" },
  { value: "govern", label: "Govern", means: "Be its steward" },
];

export const verbsOf = (actions: readonly string[]): string[] =>
  ACTIONS.filter(({ value }) => actions.includes(value)).map(({ value }) => value);

export const EFFECTS = [
  { value: "allow", label: "Allow", color: "green", hint: "Nobody can do anything until a policy allows it." },
  { value: "deny", label: "Deny", color: "red", hint: "A deny wins over any allow." },
  {
    value: "filter",
    label: "Filter",
    color: "blue",
    hint: "Only the rows that pass are read. It allows nothing by itself.",
  },
  {
    value: "mask",
    label: "Mask",
    color: "orange",
    hint: "Values are replaced as they are read. It allows nothing by itself.",
  },
];

export const effectOf = (effect: string) => EFFECTS.find(({ value }) => value === effect);

export function ActionBadges({ actions }: { actions: readonly string[] }) {
  if (!actions.length) return <Text c="dimmed">None</Text>;
  return (
    <Group gap={4}>
      {ACTIONS.filter(({ value }) => actions.includes(value)).map(({ value, means }) => (
        <Badge key={value} color="gray" title={means}>
          {value}
        </Badge>
      ))}
    </Group>
  );
}

export function PolicyLinks({ names }: { names: readonly string[] }) {
  return (
    <Group gap="2px 12px">
      {names.map((name) => (
        <Anchor key={name} component={Link} to={to.policy(name)}>
          {name}
        </Anchor>
      ))}
    </Group>
  );
}
