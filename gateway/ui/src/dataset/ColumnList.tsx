import { SearchX } from "lucide-react";
import type { ReactNode } from "react";

import { FilterBox } from "../parts/FilterBox";
import { Card } from "../parts/Page";
import { More, Rows, useFirst } from "../parts/Rows";
import { Empty } from "../parts/states";
import { useTypedParam } from "../parts/useParam";
import { counted, number } from "../parts/words";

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
  const filter = useTypedParam("q");
  const sought = filter.value.trim().toLowerCase();
  const found = columns.filter((column) => words(column).some((word) => word?.toLowerCase().includes(sought)));
  const [shown, more] = useFirst(found, 100);
  const all = counted(columns.length, "column");
  return (
    <Card
      flush
      title={<span aria-live="polite">{sought ? `${number(found.length)} of ${all}` : all}</span>}
      actions={<FilterBox label="Filter the columns" size="xs" w={200} {...filter} />}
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
