import { Badge, Code, Group, Text } from "@mantine/core";

import type { User } from "./user";

const None = () => <Text c="dimmed">None</Text>;

export function GroupBadges({ groups }: { groups: string[] }) {
  if (!groups.length) return <None />;
  return (
    <Group gap={4}>
      {groups.map((group) => (
        <Badge key={group} color={group === "admins" ? "orange" : "lake"} title={group} maw={240}>
          {group}
        </Badge>
      ))}
    </Group>
  );
}

export function Attributes({ attributes }: Pick<User, "attributes">) {
  const pairs = Object.entries(attributes);
  if (!pairs.length) return <None />;
  return (
    <Group gap={4}>
      {pairs.map(([name, value]) => (
        <Code key={name} style={{ overflowWrap: "anywhere" }}>
          {name} = {value}
        </Code>
      ))}
    </Group>
  );
}

export function StateBadges({ user }: { user: User }) {
  return (
    <Group gap={4}>
      <Badge color={user.disabled ? "red" : "green"}>{user.disabled ? "Disabled" : "Active"}</Badge>
      {!!user.claims && <Badge color="gray">From the provider</Badge>}
    </Group>
  );
}
