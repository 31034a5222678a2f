// The lists' filters, which are kept in the address under the API's own names.
import { Button, Group, Select, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "react-router";

import { useParamChange } from "../../parts/useParam";
import { capital } from "../../parts/words";
import { clearable } from "../../parts/clearable";

export function useFilters<Name extends string>(names: readonly Name[]) {
  const [search] = useSearchParams();
  const given = names.flatMap((name) => (search.get(name) ? [[name, search.get(name)]] : []));
  const change = useParamChange();
  return {
    values: Object.fromEntries(given) as Partial<Record<Name, string>>,
    isFiltered: given.length > 0,
    field: (name: Name) => ({ value: search.get(name), onChange: (value: string | null) => change([name], value) }),
    clear: () => change(names, null),
  };
}

export function FilterBar({
  filters,
  children,
}: {
  filters: { isFiltered: boolean; clear: () => void };
  children: ReactNode;
}) {
  return (
    <Group role="search" aria-label="Filters" align="flex-end" gap="sm">
      {[children].flat().map(
        (child, index) =>
          child && (
            <div key={index} style={{ flex: "1 1 150px", maxWidth: 200 }}>
              {child}
            </div>
          ),
      )}
      {filters.isFiltered && (
        <Button variant="subtle" onClick={filters.clear}>
          Clear filters
        </Button>
      )}
    </Group>
  );
}

interface FieldProps {
  label: string;
  placeholder: string;
  value: string | null;
  onChange: (value: string | null) => void;
}

/** It takes whole names, so it applies on Enter and on leaving it, and not while a name is half typed. */
export function NameFilter({ value, onChange, ...props }: FieldProps) {
  const [draft, setDraft] = useState<{ over: string | null; text: string }>();
  if (draft && draft.over !== value) setDraft(undefined);
  const apply = () => draft && onChange(draft.text);
  return (
    <TextInput
      {...props}
      enterKeyHint="search"
      value={draft?.text ?? value ?? ""}
      onChange={({ currentTarget }) => setDraft({ over: value, text: currentTarget.value })}
      onBlur={apply}
      onKeyDown={({ key }) => key === "Enter" && apply()}
    />
  );
}

export function ChoiceFilter({
  choices,
  ...props
}: FieldProps & { choices: (string | { value: string; label: string })[] }) {
  const data = choices.map((own) => (typeof own === "string" ? { value: own, label: capital(own) } : own));
  // An address may hold a value that is not offered, such as a date.
  if (props.value && !data.some(({ value }) => value === props.value))
    data.push({ value: props.value, label: props.value });
  return <Select {...clearable(props.label)} data={data} {...props} />;
}

const PERIODS = [
  { value: "1h", label: "An hour ago" },
  { value: "24h", label: "24 hours ago" },
  { value: "7d", label: "7 days ago" },
  { value: "30d", label: "30 days ago" },
];

export function SinceFilter(props: Pick<FieldProps, "value" | "onChange">) {
  return <ChoiceFilter label="Since" placeholder="Any time" choices={PERIODS} {...props} />;
}
