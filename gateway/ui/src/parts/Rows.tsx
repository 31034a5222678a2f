import { Button, Center, Table } from "@mantine/core";
import { type ReactNode, useState } from "react";

import classes from "./Rows.module.css";

interface RowsProps {
  label: string;
  columns: ReactNode[];
  /** Below this width it scrolls sideways. */
  minWidth?: number;
  /** Its `Table.Tr` elements. */
  children: ReactNode;
}

/** Marks a box while some of its table lies beyond its right edge. */
function watchEdge(box: HTMLDivElement) {
  const mark = () => box.toggleAttribute("data-more", box.scrollWidth - box.clientWidth - box.scrollLeft > 1);
  const observer = new ResizeObserver(mark);
  for (const element of [box, ...box.children]) observer.observe(element);
  box.addEventListener("scroll", mark);
  return () => {
    observer.disconnect();
    box.removeEventListener("scroll", mark);
  };
}

/** A table of things in the catalog. A query's rows go in a `Grid`. */
export function Rows({ label, columns, minWidth = 640, children }: RowsProps) {
  return (
    <div role="region" aria-label={label} tabIndex={0} className={classes.rows} ref={watchEdge}>
      <Table miw={minWidth} highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            {columns.map((column, index) => (
              <Table.Th key={index}>{column}</Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>{children}</Table.Tbody>
      </Table>
    </div>
  );
}

/** Fetches the next page of an infinite query. */
export function More({
  query,
}: {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage: () => unknown };
}) {
  if (!query.hasNextPage) return null;
  return (
    <Center p="sm">
      <Button variant="default" size="xs" loading={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
        Show more
      </Button>
    </Center>
  );
}

/** The first of a long list that is already here, and what `More` needs to show the rest. */
export function useFirst<T>(items: readonly T[], step: number) {
  const [count, setCount] = useState(step);
  const more = {
    hasNextPage: items.length > count,
    isFetchingNextPage: false,
    fetchNextPage: () => setCount(count * 2),
  };
  return [items.slice(0, count), more] as const;
}
