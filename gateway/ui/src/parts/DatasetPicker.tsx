import { Select } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api, body } from "../api/client";
import { explain } from "../api/problem";
import type { Schema } from "../api/types";
import { clearable } from "./clearable";

interface DatasetPickerProps {
  value: string | null;
  onChange: (name: string | null) => void;
  /** Only datasets that these select are offered. */
  within: Omit<Schema<"Target">, "dataset">;
}

/** Chooses a dataset by a search, since there may be too many to list. */
export function DatasetPicker({ within, ...props }: DatasetPickerProps) {
  const [search, setSearch] = useState("");
  const [q] = useDebouncedValue(search === props.value ? "" : search.trim(), 200);
  const query = {
    q: q || undefined,
    store: within.store ?? undefined,
    source: within.source ?? undefined,
    tag: within.tag ?? undefined,
    limit: 20,
  };
  const found = useQuery({
    queryKey: ["dataset-choices", query],
    queryFn: ({ signal }) => body(api.GET("/v1/datasets", { params: { query }, signal })),
    placeholderData: keepPreviousData,
  });
  const names = found.data?.items.map(({ name }) => name) ?? [];
  return (
    <Select
      label="Dataset"
      placeholder="Search the catalog"
      searchable
      {...clearable("Dataset")}
      data={[...new Set(props.value ? [...names, props.value] : names)]}
      filter={({ options }) => options}
      onSearchChange={setSearch}
      nothingFoundMessage={found.isFetching ? "Searching" : "No dataset matches"}
      error={found.error && explain(found.error)}
      {...props}
    />
  );
}
