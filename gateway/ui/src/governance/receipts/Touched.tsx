import { Anchor, Badge, Group, Stack, Text } from "@mantine/core";
import { EyeOff } from "lucide-react";
import { Link } from "react-router";

import { DatasetLink } from "../../parts/labels";
import { to } from "../../parts/links";
import type { Receipt } from "../../parts/receipts";
import { useMe } from "../../session/me";

/** The datasets and columns that a query read or tested, and the views and policies on its way. */
export function Touched({ receipt: { datasets, columns, views, policies } }: { receipt: Receipt }) {
  const { admin } = useMe();
  const names = [...new Set([...datasets, ...columns.map((use) => use.dataset)])];
  if (names.length + views.length === 0) return <Text c="dimmed">It read no dataset.</Text>;
  return (
    <Stack gap="sm">
      {names.map((dataset) => (
        <div key={dataset} role="group" aria-label={dataset}>
          <DatasetLink name={dataset} />
          <Group gap={4} mt={4}>
            {columns
              .filter((use) => use.dataset === dataset)
              .map(({ name, masked }, index) => (
                <Badge
                  key={index}
                  color={masked ? "orange" : "gray"}
                  title={name}
                  leftSection={masked && <EyeOff size={11} aria-hidden />}
                >
                  {name}
                  {masked && ", masked"}
                </Badge>
              ))}
          </Group>
        </div>
      ))}
      {views.length > 0 && (
        <Text style={{ overflowWrap: "anywhere" }}>
          <Text span c="dimmed">
            Through views:
          </Text>{" "}
          {views.join(", ")}
        </Text>
      )}
      {admin && (
        <div role="group" aria-label="Policies">
          <Text c="dimmed">{policies.length > 0 ? "Policies that applied" : "No policy applied."}</Text>
          {policies.map(({ name, version }) => (
            <Group key={`${name} ${version}`} gap="0 10px" mt={4}>
              <Anchor component={Link} to={to.policy(name)}>
                {name}
              </Anchor>
              <Anchor component={Link} to={to.policyChanges(name)} c="dimmed" size="xs" title="Its changes">
                version {version}
              </Anchor>
            </Group>
          ))}
        </div>
      )}
    </Stack>
  );
}
