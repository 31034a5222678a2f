import { Alert, Autocomplete, MultiSelect, Select, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";

import { useDataset } from "../../api/datasets";
import { useSourceNames, useStores } from "../../api/lists";
import { explain } from "../../api/problem";
import { clearable } from "../../parts/clearable";
import { useMe } from "../../session/me";
import { TagPicker } from "../pickers";
import { DatasetPicker } from "../../parts/DatasetPicker";
import type { FieldsProps, Selector } from "./draft";

const CONTENT_TYPES = [
  "table",
  "view",
  "tabular_file",
  "graph",
  "raw_file",
  "text/csv",
  "application/pdf",
  "image/*",
  "video/*",
];

interface PlaceProps {
  label: string;
  list: { data?: { name: string }[]; error: unknown; isPending: boolean };
  value: string | null;
  onChange: (name: string | null) => void;
}

function Place({ list, ...props }: PlaceProps) {
  const names = list.data?.map(({ name }) => name) ?? [];
  return (
    <Select
      placeholder="Any"
      searchable
      {...clearable(props.label)}
      data={[...new Set(props.value ? [...names, props.value] : names)]}
      nothingFoundMessage={list.isPending ? "Loading" : "None matches"}
      error={list.error ? explain(list.error) : undefined}
      {...props}
    />
  );
}

/** What a policy is on. */
export function TargetFields({ draft: { on, columns, effect }, change }: FieldsProps) {
  const dataset = useDataset(on.dataset);
  const { admin } = useMe();
  const isTooWide = !admin && !(on.store || on.source || on.dataset) && Object.values(on).some(Boolean);
  const set = (key: Selector) => (value: string | null) => change({ on: { ...on, [key]: value } });
  return (
    <Stack gap="sm">
      <Text c="dimmed">Choose one or more. The policy is on what matches all of them.</Text>
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
        <Place label="Store" list={useStores()} value={on.store ?? null} onChange={set("store")} />
        <Place label="Source" list={useSourceNames()} value={on.source ?? null} onChange={set("source")} />
        <DatasetPicker
          within={{ store: on.store, source: on.source }}
          value={on.dataset ?? null}
          onChange={set("dataset")}
        />
        <TagPicker label="Tag" placeholder="Any" value={on.tag ?? null} onChange={set("tag")} />
        <TextInput
          label="Security class"
          placeholder="Any"
          value={on.security_class ?? ""}
          onChange={({ target }) => set("security_class")(target.value)}
        />
        <Autocomplete
          label="Content type"
          placeholder="Any"
          data={CONTENT_TYPES}
          value={on.content_type ?? ""}
          onChange={set("content_type")}
        />
      </SimpleGrid>
      {isTooWide && (
        <Alert color="yellow" role="status">
          Also choose a store, a source or a dataset that you govern. Only an administrator can write a policy on a tag,
          a class or a content type across the whole lake.
        </Alert>
      )}
      {effect !== "filter" && (
        <MultiSelect
          label="Columns"
          placeholder={
            columns.length
              ? undefined
              : !on.dataset
                ? "Choose a dataset first"
                : effect === "mask"
                  ? "Choose those to mask"
                  : "All of them"
          }
          disabled={!on.dataset && !columns.length}
          searchable
          hidePickedOptions
          limit={200}
          data={[...new Set([...(dataset.data?.variables.map(({ name }) => name) ?? []), ...columns])]}
          nothingFoundMessage={dataset.isFetching ? "Loading" : "No such column"}
          error={dataset.error && explain(dataset.error)}
          value={columns}
          onChange={(chosen) => change({ columns: chosen })}
        />
      )}
    </Stack>
  );
}
