import { Anchor, Badge, Button, Group, Table, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Link } from "react-router";

import { api } from "../api/client";
import { explain } from "../api/problem";
import type { Schema } from "../api/types";
import { DatasetLink, done, Time } from "../parts/labels";
import { toSql } from "../parts/links";
import { Name } from "../parts/Name";
import { Rows } from "../parts/Rows";
import { firstRows, quoted } from "../parts/sql";
import { FormError } from "../parts/states";
import { number } from "../parts/words";

type Join = Schema<"Relationship">;

const KINDS: Record<string, { label: string; color: string; ruling?: string }> = {
  foreign_key: { label: "Foreign key", color: "gray" },
  proposed: { label: "Proposed", color: "yellow", ruling: "Took the decision back" },
  confirmed: { label: "Confirmed", color: "green", ruling: "Confirmed the join" },
  rejected: { label: "Rejected", color: "red", ruling: "Rejected the join" },
};

/** The aliases tell a table from itself, where its key points back to it. */
function joinOf({ from, to }: Join): string {
  const pairs = from.columns.map((column, index) => `a.${quoted(column)} = b.${quoted(to.columns[index] ?? "")}`);
  return firstRows(`${from.sql_name} AS a\nJOIN ${to.sql_name} AS b\n  ON ${pairs.join("\n  AND ")}`);
}

function End({ end, here }: { end: Schema<"RelationshipEnd">; here?: string }) {
  return (
    <Table.Td w="24%" style={{ overflowWrap: "anywhere" }}>
      {end.id === here ? end.dataset : <DatasetLink name={end.dataset} id={end.id} />}
      <div>
        <Name>{end.columns.join(", ")}</Name>
      </div>
    </Table.Td>
  );
}

function Grounds({ join: { kind, evidence, decided_by } }: { join: Join }) {
  return (
    <Table.Td>
      <Group gap={6}>
        <Badge color={KINDS[kind]?.color}>{KINDS[kind]?.label ?? kind}</Badge>
        {decided_by && (
          <Text c="dimmed" size="xs">
            by {decided_by}
          </Text>
        )}
      </Group>
      {evidence && (
        <Text c="dimmed" size="xs" mt={4}>
          {explain(evidence.reason)} {number(evidence.found)} of {number(evidence.sampled)} sampled values were found,{" "}
          <Time at={evidence.checked_at} />.
        </Text>
      )}
    </Table.Td>
  );
}

function Rulings({ id, join }: { id: string; join: Join }) {
  const ruling = useMutation({
    mutationFn: (kind: string) => api.PATCH("/v1/relationships/{id}", { params: { path: { id } }, body: { kind } }),
    onSuccess: (_, kind) => done(KINDS[kind]?.ruling ?? kind),
  });
  const choices =
    join.kind === "proposed"
      ? { confirmed: "Confirm", rejected: "Reject" }
      : { proposed: join.evidence ? "Undo" : "Remove" };
  return (
    <>
      {Object.entries(choices).map(([kind, label]) => (
        <Button
          key={kind}
          size="compact-xs"
          variant={kind === "confirmed" ? "light" : "default"}
          loading={ruling.isPending && ruling.variables === kind}
          onClick={() => ruling.mutate(kind)}
        >
          {label}
        </Button>
      ))}
      <FormError error={ruling.error} />
    </>
  );
}

/** `here` is the id of the dataset whose page this is. */
export function JoinRows({ joins, here }: { joins: Join[]; here?: string }) {
  return (
    <Rows label="Joins" columns={["From", "Refers to", "Grounds", "Actions"]} minWidth={760}>
      {joins.map((join, index) => (
        <Table.Tr key={join.id ?? index}>
          <End end={join.from} here={here} />
          <End end={join.to} here={here} />
          <Grounds join={join} />
          <Table.Td w={join.may_decide ? 280 : 150}>
            <Group gap="xs">
              <Anchor component={Link} {...toSql(joinOf(join))}>
                Query this join
              </Anchor>
              {join.id && join.may_decide && <Rulings id={join.id} join={join} />}
            </Group>
          </Table.Td>
        </Table.Tr>
      ))}
    </Rows>
  );
}
