import { ActionIcon, Badge, Group, Stack, Table, Text } from "@mantine/core";
import { Columns3, EyeOff, KeyRound, Link2, Pencil } from "lucide-react";
import { useState } from "react";

import type { Schema } from "../api/types";
import { TagsPicker } from "../governance/pickers";
import { DatasetLink, TagBadges } from "../parts/labels";
import { Name } from "../parts/Name";
import { Card } from "../parts/Page";
import { Rows } from "../parts/Rows";
import { Empty } from "../parts/states";
import { ColumnList } from "./ColumnList";
import { CurationForm, mayLabel } from "./CurationForm";

interface Of {
  dataset: Schema<"Dataset">;
  column: Schema<"Variable">;
}

export function Columns({ dataset }: { dataset: Schema<"Dataset"> }) {
  const [tagged, setTagged] = useState<Schema<"Variable">>();
  if (!dataset.variables.length) {
    return (
      <Card flush>
        <Empty icon={Columns3} title="It has no columns">
          {dataset.location
            ? "It lies where no source reaches, so the catalog knows only what was reported of it."
            : dataset.sql_name
              ? "The source gives none that you may see."
              : "This file is not read as a table."}
        </Empty>
      </Card>
    );
  }
  const row = (column: Schema<"Variable">) => (
    <Table.Tr key={column.name}>
      <Table.Td w="32%">
        <Group gap="2px 8px">
          <Name>{column.name}</Name>
          {column.masked && (
            <Badge color="orange" leftSection={<EyeOff size={11} aria-hidden />}>
              masked for you
            </Badge>
          )}
        </Group>
        {column.comment && (
          <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
            {column.comment}
          </Text>
        )}
      </Table.Td>
      <Table.Td w="22%" style={{ overflowWrap: "anywhere" }}>
        <Text size="xs" ff="monospace">
          {column.type}
        </Text>
        <Text size="xs" c="dimmed">
          {column.native_type && column.native_type.toLowerCase() !== column.type && (
            <span title="Its type in the source">{column.native_type} · </span>
          )}
          {column.nullable ? "nullable" : "not\u00a0null"}
        </Text>
      </Table.Td>
      <Table.Td w="24%">
        <Keys dataset={dataset} column={column} />
      </Table.Td>
      <Table.Td w="22%">
        <Group gap={4} wrap="nowrap" justify="space-between">
          <Group gap={4}>
            <TagBadges tags={column.tags} />
            {column.concepts?.map((concept) => (
              <Badge key={concept} color="teal" title={`Its name is linked to ${concept}`}>
                {concept}
              </Badge>
            ))}
          </Group>
          {mayLabel(dataset) && (
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={`Edit the tags of ${column.name}`}
              onClick={() => setTagged(column)}
            >
              <Pencil size={14} color="var(--mantine-color-dimmed)" aria-hidden />
            </ActionIcon>
          )}
        </Group>
      </Table.Td>
    </Table.Tr>
  );
  return (
    <Stack>
      <ColumnList
        columns={dataset.variables}
        headings={["Name", "Type", "Keys", "Tags"]}
        minWidth={560}
        words={({ name, type, native_type, comment, tags = [], concepts = [] }) => [
          name,
          type,
          native_type,
          comment,
          ...tags,
          ...concepts,
        ]}
        row={row}
      />
      <Indexes indexes={dataset.indexes} />
      {tagged && <TagsForm dataset={dataset} column={tagged} onClose={() => setTagged(undefined)} />}
    </Stack>
  );
}

function Keys({ dataset, column: { name } }: Of) {
  const { primary_key, partition_key = [], clustering_key = [], foreign_keys, indexes } = dataset;
  const part = (kind: string, key: string[]) =>
    key.includes(name) && (key.length > 1 ? `${kind} ${key.indexOf(name) + 1} of ${key.length}` : kind);
  const clustering = part(
    "clustering key",
    clustering_key.map(({ column }) => column),
  );
  const order = clustering_key.some(({ column, descending }) => column === name && descending) ? ", descending" : "";
  // Together, a partition key and a clustering key are the primary key.
  const key =
    part("partition key", partition_key) || (clustering && clustering + order) || part("primary key", primary_key);
  const targets = new Set(foreign_keys.filter(({ columns }) => columns.includes(name)).map((own) => own.references));
  return (
    <Group gap="2px 8px">
      {key && (
        <Group gap={4} wrap="nowrap" fz="xs" fw={550} c="var(--mantine-color-yellow-light-color)">
          <KeyRound size={13} aria-hidden style={{ flex: "none" }} />
          {key}
        </Group>
      )}
      {[...targets].map((target) => (
        <Group key={target} gap={4} wrap="nowrap" fz="xs">
          <Link2 size={13} role="img" aria-label="Foreign key to" style={{ flex: "none" }} />
          <DatasetLink name={target} />
        </Group>
      ))}
      {!key && indexes?.some(({ columns }) => columns.includes(name)) && <Badge color="gray">indexed</Badge>}
    </Group>
  );
}

function Indexes({ indexes }: { indexes?: Schema<"Index">[] }) {
  if (!indexes?.length) return null;
  return (
    <Card title="Indexes" flush>
      <Rows label="Indexes" columns={["Name", "Columns", "Kind"]} minWidth={320}>
        {indexes.map(({ name, columns, kind }, index) => (
          <Table.Tr key={index}>
            <Table.Td>{name}</Table.Td>
            <Table.Td>
              <Name>{columns.join(", ")}</Name>
            </Table.Td>
            <Table.Td>{kind}</Table.Td>
          </Table.Tr>
        ))}
      </Rows>
    </Card>
  );
}

function TagsForm({ dataset, column, onClose }: Of & { onClose: () => void }) {
  const [tags, setTags] = useState(column.tags ?? []);
  return (
    <CurationForm
      title={`Tag ${column.name}`}
      dataset={dataset}
      change={{ column_tags: { [column.name]: tags } }}
      onClose={onClose}
    >
      <TagsPicker
        label="Tags"
        description="Policies on a tag apply from the next query. Saving with none says that the column needs none."
        value={tags}
        onChange={setTags}
      />
    </CurationForm>
  );
}
