import { Badge, Group, Text } from "@mantine/core";

/** What a policy can allow, in the order of growing power. */
export const ACTIONS = [
  { name: "display", means: "See it in the catalog" },
  { name: "read", means: "Query and download it" },
  { name: "modify", means: "Describe it, and report on it" },
  { name: "delete", means: "Remove it from the catalog" },
  { name: "govern", means: "Be its steward" },
];

export function ActionBadges({ actions }: { actions: readonly string[] }) {
  if (!actions.length) return <Text c="dimmed">None</Text>;
  return (
    <Group gap={4}>
      {ACTIONS.filter(({ name }) => actions.includes(name)).map(({ name, means }) => (
        <Badge key={name} color="gray" title={means}>
          {name}
        </Badge>
      ))}
    </Group>
  );
}
