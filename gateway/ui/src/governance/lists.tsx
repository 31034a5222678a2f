// What the pages' lists share: tabs and filters that live in the address, and showing a long one in parts.
import { Button, Group, Select } from "@mantine/core";
import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "react-router";

import { FilterBox } from "../parts/FilterBox";
import { More, Rows, useFirst } from "../parts/Rows";
import { Empty } from "../parts/states";
import { Tabbed } from "../parts/Tabbed";
import { useParam, useTypedParam } from "../parts/useParam";
import classes from "./lists.module.css";
import { clearable } from "../parts/clearable";

const STEP = 50;

interface Tab {
  value: string;
  label: ReactNode;
  content: ReactNode;
}

/** The first tab is the default. Changing to another drops the filters. */
export function PageTabs({ tabs }: { tabs: [Tab, ...Tab[]] }) {
  const [params, setParams] = useSearchParams();
  const open = tabs.find(({ value }) => value === params.get("tab")) ?? tabs[0];
  return (
    <Tabbed tabs={tabs} open={open.value} onChange={(tab) => setParams(tab === tabs[0].value ? {} : { tab })}>
      {open.content}
    </Tabbed>
  );
}

export function Toolbar({ children }: { children: ReactNode }) {
  return (
    <Group gap="xs" px="md" py="sm" style={{ borderBottom: "1px solid var(--vlake-line)" }}>
      {children}
    </Group>
  );
}

/** Keeps its words in the parameter `q`. */
export function WordsFilter({ label }: { label: string }) {
  return <FilterBox label={label} flex="1 1 240px" {...useTypedParam("q")} />;
}

/** Whether texts have each of the words of the `WordsFilter`. */
export function useWords(): (texts: (string | null | undefined)[]) => boolean {
  const words = (useParam("q")[0] ?? "").toLowerCase().split(/\s+/);
  return (texts) => {
    const text = texts.join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

interface ChoiceFilterProps {
  param: string;
  label: string;
  /** What no choice means. */
  placeholder: string;
  data: (string | { value: string; label: string })[];
}

export function ChoiceFilter({ param, label, data, placeholder }: ChoiceFilterProps) {
  const [value, setValue] = useParam(param);
  const isKnown = !value || data.some((own) => (typeof own === "string" ? own : own.value) === value);
  return (
    <Select
      aria-label={label}
      placeholder={placeholder}
      {...clearable(label)}
      searchable={data.length > 10}
      limit={STEP}
      flex={{ base: "1 1 140px", sm: "0 0 190px" }}
      data={isKnown ? data : [value, ...data]}
      value={value}
      onChange={setValue}
    />
  );
}

export function NoMatch({ things }: { things: string }) {
  const [params, setParams] = useSearchParams();
  const tab = params.get("tab");
  const clear = (
    <Button variant="default" onClick={() => setParams(tab ? { tab } : {})}>
      Clear the filters
    </Button>
  );
  return <Empty icon={SearchX} title={`No ${things} match`} action={clear} />;
}

/** Holds a table whose cells stack on a narrow window. */
export function Stacked({ children }: { children: ReactNode }) {
  return <div className={classes.stacked}>{children}</div>;
}

interface LongRowsProps<T> extends Omit<Parameters<typeof Rows>[0], "children"> {
  items: T[];
  /** What follows once every item is drawn. */
  after?: ReactNode;
  children: (item: T) => ReactNode;
}

/** A table of items that are all at hand, but may be too many to draw at once. */
export function LongRows<T>({ items, after, children, ...rows }: LongRowsProps<T>) {
  const [shown, more] = useFirst(items, STEP);
  return (
    <>
      <Rows {...rows}>{shown.map((item) => children(item))}</Rows>
      {more.hasNextPage ? <More query={more} /> : after}
    </>
  );
}
