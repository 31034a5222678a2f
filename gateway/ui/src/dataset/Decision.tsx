import { Alert, Badge, Code, Group, Stack, Table, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ShieldAlert, ShieldCheck, ShieldX } from "lucide-react";
import type { ReactNode } from "react";

import { api, body } from "../api/client";
import { explain } from "../api/problem";
import type { Schema } from "../api/types";
import { ActionBadges, effectOf, PolicyLinks } from "../parts/access";
import { DatasetLink } from "../parts/labels";
import { Rows } from "../parts/Rows";
import { Loaded } from "../parts/states";
import { counted } from "../parts/words";

/** What a user gets of a dataset, and by which policies. It is for administrators and the dataset's stewards. */
export function Decision({ dataset, user }: { dataset: string; user: string }) {
  const decision = useQuery({
    queryKey: ["dataset", dataset, "access", user],
    queryFn: () => body(api.GET("/v1/datasets/{dataset}/access", { params: { path: { dataset }, query: { user } } })),
  });
  return (
    <Loaded query={decision}>
      {(why) => (
        <Stack gap="lg">
          <Verdict why={why} />
          <Part title="Actions">
            <ActionBadges actions={why.actions} />
          </Part>
          {why.actions.includes("read") && (
            <>
              <Part title="Rows">
                <Text>
                  {why.filters.length ? "Only those that meet each of these conditions:" : "No filter applies."}
                </Text>
                {why.filters.map((filter, index) => (
                  <Code key={index} block style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
                    {filter}
                  </Code>
                ))}
              </Part>
              <Columns columns={why.columns} />
            </>
          )}
          <Applied rules={why.applied} />
          {why.passed_over.length > 0 && (
            <Part title="Policies that pass the user over">
              {why.passed_over.map(({ policy, reason }, index) => (
                <Group key={index} gap="2px 12px">
                  <PolicyLinks names={[policy]} />
                  <Text c="dimmed">{explain(reason)}</Text>
                </Group>
              ))}
            </Part>
          )}
        </Stack>
      )}
    </Loaded>
  );
}

function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Stack gap={6} role="group" aria-label={title}>
      <Text fw={650}>{title}</Text>
      {children}
    </Stack>
  );
}

function Verdict({ why }: { why: Schema<"Why"> }) {
  const isRestricted = why.filters.length > 0 || why.columns.some(({ access }) => access !== "clear");
  const [color, Icon] = !why.actions.includes("read")
    ? ["red", ShieldX]
    : isRestricted
      ? ["yellow", ShieldAlert]
      : ["green", ShieldCheck];
  return (
    <Alert role="status" color={color} icon={<Icon size={18} />}>
      {explain(why.summary)}
    </Alert>
  );
}

function Columns({ columns }: { columns: Schema<"ColumnAccess">[] }) {
  if (!columns.length) return null;
  const restricted = columns.filter(({ access }) => access !== "clear");
  return (
    <Part title="Columns">
      <Text>
        {columns.length - restricted.length} of {counted(columns.length, "column")} in the clear.
      </Text>
      {restricted.length > 0 && (
        <Rows label="Masked and hidden columns" columns={["Column", "Access", "By"]} minWidth={320}>
          {restricted.map(({ name, access, mask, policies }) => (
            <Table.Tr key={name}>
              <Table.Td ff="monospace" style={{ overflowWrap: "anywhere" }}>
                {name}
              </Table.Td>
              <Table.Td>
                <Group gap={6}>
                  <Badge color={access === "masked" ? "orange" : "red"}>{access}</Badge>
                  {mask && <Code style={{ overflowWrap: "anywhere" }}>{mask}</Code>}
                </Group>
              </Table.Td>
              <Table.Td>
                <PolicyLinks names={policies} />
              </Table.Td>
            </Table.Tr>
          ))}
        </Rows>
      )}
    </Part>
  );
}

function Applied({ rules }: { rules: Schema<"AppliedRule">[] }) {
  return (
    <Part title="Policies that apply">
      {rules.length === 0 ? (
        <Text c="dimmed">None</Text>
      ) : (
        <Rows label="Rules" columns={["Policy", "Effect", "On"]} minWidth={320}>
          {rules.map(({ policy, effect, actions, columns, via }, index) => (
            <Table.Tr key={index}>
              <Table.Td>
                <PolicyLinks names={[policy]} />
              </Table.Td>
              <Table.Td>
                <Group gap={6}>
                  <Badge color={effectOf(effect)?.color}>{effect}</Badge>
                  {(effect === "allow" || effect === "deny") && actions.join(", ")}
                </Group>
              </Table.Td>
              <Table.Td style={{ overflowWrap: "anywhere" }}>
                {columns?.length ? columns.join(", ") : "The whole dataset"}
                {via && (
                  <Text c="dimmed" size="xs">
                    through <DatasetLink name={via} />
                  </Text>
                )}
              </Table.Td>
            </Table.Tr>
          ))}
        </Rows>
      )}
    </Part>
  );
}
