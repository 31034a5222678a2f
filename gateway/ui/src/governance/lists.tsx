// What the pages' lists share: tabs and filters that live in the address, and showing a long one in parts.
import { Button, Group, Select, Tabs, TextInput } from "@mantine/core";
import { Search, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "react-router";

import { More, Rows } from "../parts/Rows";
import { Empty } from "../parts/states";
import classes from "./lists.module.css";
import { clearable } from "./pickers";
import { useParam } from "./useParam";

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
    <Tabs value={open.value} onChange={(tab) => setParams(tab && tab !== tabs[0].value ? { tab } : {})}>
      <Tabs.List mb="md">
        {tabs.map(({ value, label }) => (
          <Tabs.Tab key={value} value={value}>
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {tabs.map(({ value, content }) => (
        <Tabs.Panel key={value} value={value}>
          {value === open.value && content}
        </Tabs.Panel>
      ))}
    </Tabs>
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
  const [words, setWords] = useParam("q");
  // The address follows a keystroke too late to hold the caret in its place.
  const [typed, setTyped] = useState<string>();
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={15} aria-hidden />}
      flex="1 1 240px"
      value={typed ?? words}
      onChange={({ target: { value } }) => (setTyped(value), setWords(value))}
      onBlur={() => setTyped(undefined)}
    />
  );
}

/** Whether texts have each of the words of the `WordsFilter`. */
export function useWords(): (texts: (string | null | undefined)[]) => boolean {
  const words = useParam("q")[0].toLowerCase().split(/\s+/);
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
      value={value || null}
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
  const [count, setCount] = useState(STEP);
  const fetchNextPage = () => setCount(count * 2);
  return (
    <>
      <Rows {...rows}>{items.slice(0, count).map((item) => children(item))}</Rows>
      {items.length > count ? <More query={{ hasNextPage: true, isFetchingNextPage: false, fetchNextPage }} /> : after}
    </>
  );
}
