import { Group, Table, Text } from "@mantine/core";

import type { Schema } from "../../api/types";
import { DatasetLink, Time } from "../../parts/labels";
import { Name } from "../../parts/Name";
import { More, Rows, useFirst } from "../../parts/Rows";
import { duration } from "../../parts/words";
import { kindOf, NodeIcon, pageOf, staleness, State } from "./nodes";
import type { Placed } from "./walk";

export function LineageList({ placed, columns }: { placed: Placed[]; columns: Map<string, Set<string>> }) {
  const [shown, more] = useFirst(placed, 50);
  return (
    <div style={{ borderTop: "1px solid var(--vlake-line)" }}>
      <Rows label="Lineage list" columns={["Name", "Kind", "Side", columns.size ? "Columns" : "State"]}>
        {shown.map(({ node, isUp, isDown }) => (
          <Table.Tr key={node.id}>
            <Table.Td>
              <Group gap={8} wrap="nowrap" style={{ overflowWrap: "anywhere" }}>
                <NodeIcon node={node} />
                {pageOf(node) ? <DatasetLink name={node.name} id={node.id} /> : node.name}
              </Group>
            </Table.Td>
            <Table.Td>{kindOf(node)}</Table.Td>
            <Table.Td>{isUp && isDown ? "both" : isUp ? "upstream" : "downstream"}</Table.Td>
            <Table.Td style={{ overflowWrap: "anywhere" }}>
              <Group gap="2px 8px">
                {columns.has(node.id) && <Name>{[...(columns.get(node.id) ?? [])].join(", ")}</Name>}
                <State node={node} />
                {node.stale && <Text c="dimmed">{staleness(node.stale)}</Text>}
                {node.activity && <Run run={node.activity} />}
              </Group>
            </Table.Td>
          </Table.Tr>
        ))}
      </Rows>
      <More query={more} />
    </div>
  );
}

function Run({ run: { started_at, ended_at, agent, reported_by, error } }: { run: Schema<"Activity"> }) {
  const milliseconds = ended_at ? Date.parse(ended_at) - Date.parse(started_at) : 0;
  return (
    <>
      <Text c="dimmed">
        <Time at={started_at} />
        {milliseconds > 0 && `, for ${duration(milliseconds)}`}
        {agent && `, by ${agent}`}, reported by {reported_by}
      </Text>
      {error && (
        <Text size="xs" c="var(--mantine-color-error)" w="100%" lineClamp={3} title={error}>
          {error}
        </Text>
      )}
    </>
  );
}
