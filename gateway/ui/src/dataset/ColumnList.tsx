import { TextInput } from "@mantine/core";
import { Search, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";

import { Card } from "../parts/Page";
import { More, Rows } from "../parts/Rows";
import { Empty } from "../parts/states";
import { counted, number } from "../parts/words";
import { useChoice, useFirst } from "./hooks";

interface ColumnListProps<T> {
  columns: T[];
  headings: ReactNode[];
  minWidth?: number;
  /** What the filter looks in. */
  words: (column: T) => (string | null | undefined)[];
  row: (column: T) => ReactNode;
}

/** Columns under a filter. A table may have 1,600, so they are drawn a part at a time. */
export function ColumnList<T>({ columns, headings, minWidth, words, row }: ColumnListProps<T>) {
  const [linked, link] = useChoice("q");
  // The address changes too late to hold a field's text.
  const [typed, setTyped] = useState(linked ?? "");
  const sought = typed.trim().toLowerCase();
  const found = columns.filter((column) => words(column).some((word) => word?.toLowerCase().includes(sought)));
  const [shown, more] = useFirst(found, 100);
  const all = counted(columns.length, "column");
  return (
    <Card
      flush
      title={<span aria-live="polite">{sought ? `${number(found.length)} of ${all}` : all}</span>}
      actions={
        <TextInput
          type="search"
          size="xs"
          w={200}
          aria-label="Filter the columns"
          placeholder="Filter the columns"
          leftSection={<Search size={14} aria-hidden />}
          value={typed}
          onChange={({ currentTarget: { value } }) => {
            setTyped(value);
            link(value);
          }}
        />
      }
    >
      {found.length ? (
        <Rows label="Columns" columns={headings} minWidth={minWidth}>
          {shown.map(row)}
        </Rows>
      ) : (
        <Empty icon={SearchX} title="No column matches" />
      )}
      <More query={more} />
    </Card>
  );
}
