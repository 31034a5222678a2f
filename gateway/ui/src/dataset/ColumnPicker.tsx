import { Select } from "@mantine/core";

import { clearable } from "../parts/clearable";
import { Inline } from "./Inline";

interface ColumnPickerProps {
  columns: string[];
  value: string | null;
  onChange: (column: string | null) => void;
}

export function ColumnPicker({ columns, value, onChange }: ColumnPickerProps) {
  if (!columns.length && !value) return null;
  // Mantine keeps options in a plain object by their values, where a name such as `__proto__` would be lost.
  const names = [...new Set(value ? [...columns, value] : columns)];
  return (
    <Inline>
      <Select
        label="Column"
        placeholder="All"
        searchable
        {...clearable("Column")}
        limit={100}
        nothingFoundMessage="No such column"
        data={names.map((label) => ({ value: `:${label}`, label }))}
        value={value && `:${value}`}
        onChange={(chosen) => onChange(chosen && chosen.slice(1))}
      />
    </Inline>
  );
}
