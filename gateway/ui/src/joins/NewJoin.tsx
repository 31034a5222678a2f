import { MultiSelect, Text } from "@mantine/core";
import { useState } from "react";

import { api } from "../api/client";
import { useDataset } from "../api/datasets";
import type { Schema } from "../api/types";
import { DatasetPicker } from "../parts/DatasetPicker";
import { FormDialog } from "../parts/FormDialog";

const columnsOf = (dataset?: Schema<"Dataset">) => dataset?.variables.map(({ name }) => name) ?? [];

export function NewJoin({ dataset, onClose }: { dataset: Schema<"Dataset">; onClose: () => void }) {
  const [columns, setColumns] = useState<string[]>([]);
  const [other, setOther] = useState<string | null>(null);
  const [key, setKey] = useState<string[]>([]);
  const theirs = columnsOf(useDataset(other).data);
  const ends = { from: { dataset: dataset.name, columns }, to: { dataset: other ?? "", columns: key } };
  return (
    <FormDialog
      title="Add a join"
      verb="Add the join"
      isBlocked={!other}
      act={() => api.POST("/v1/relationships", { body: ends })}
      onClose={onClose}
    >
      <MultiSelect label="These columns" searchable data={columnsOf(dataset)} value={columns} onChange={setColumns} />
      <DatasetPicker
        value={other}
        within={{}}
        onChange={(name) => {
          setOther(name);
          setKey([]);
        }}
      />
      <MultiSelect
        label="Its key"
        description="In the same order"
        searchable
        data={theirs}
        value={key}
        onChange={setKey}
      />
      <Text c="dimmed">It is added as confirmed. No value is checked.</Text>
    </FormDialog>
  );
}
