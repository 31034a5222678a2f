// Fields that choose tags, groups and users.
import { Anchor, MultiSelect, type OptionsFilter, Select, TagsInput, type TagsInputProps, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api, body } from "../api/client";
import { usePolicies, useTags, useUsers } from "../api/lists";
import { explain } from "../api/problem";
import { clearable } from "../parts/clearable";
import { useMe } from "../session/me";
import { partiesOf } from "./policies/policy";
import { groupsOf } from "./users/user";

const SHOWN = 50;
const distinct = (names: string[]) => [...new Set(names)];

interface PickerProps<T> {
  label: string;
  description?: string;
  placeholder?: string;
  value: T;
  onChange: (value: T) => void;
}

/** The props of a field that offers the lake's tags, and the imported concepts that fit what is typed. */
function useTagChoices(chosen: string[], isOffered: (name: string) => boolean = () => true) {
  const tags = useTags();
  const [search, setSearch] = useState("");
  const [q] = useDebouncedValue(chosen.includes(search) ? "" : search.trim(), 200);
  const concepts = useQuery({
    queryKey: ["concept-choices", q],
    queryFn: ({ signal }) => body(api.GET("/v1/concepts", { params: { query: { q, limit: 20 } }, signal })),
    enabled: q !== "",
    placeholderData: keepPreviousData,
  });
  const found = q ? (concepts.data?.items.map(({ name }) => name) ?? []) : [];
  const aliased = tags.data?.filter(({ label, aliases }) =>
    [label, ...(aliases ?? [])].some((word) => word?.toLowerCase().includes(search.trim().toLowerCase())),
  );
  const meant = new Set([...found, ...(aliased?.map(({ name }) => name) ?? [])]);
  const filter: OptionsFilter = ({ options, search: typed }) =>
    options
      .filter(
        (own) =>
          "value" in own && (meant.has(own.value) || own.value.toLowerCase().includes(typed.trim().toLowerCase())),
      )
      .slice(0, SHOWN);
  return {
    data: distinct([...(tags.data?.map(({ name }) => name ?? "") ?? []), ...found, ...chosen]).filter(isOffered),
    filter,
    searchable: true,
    onSearchChange: setSearch,
    nothingFoundMessage: tags.isPending ? "Loading the tags" : "No such tag. A steward adds tags under Tags.",
    error: tags.error && explain(tags.error),
  };
}

export function TagsPicker(props: PickerProps<string[]>) {
  return <MultiSelect hidePickedOptions {...useTagChoices(props.value)} {...props} />;
}

export function TagPicker({
  isOffered,
  ...props
}: PickerProps<string | null> & { isOffered?: (name: string) => boolean }) {
  const choices = useTagChoices(props.value ? [props.value] : [], isOffered);
  return <Select {...clearable(props.label)} {...choices} {...props} />;
}

/** Any names. They may have commas in them, and differ only in case. */
export function NamesInput(props: TagsInputProps) {
  return <TagsInput splitChars={[]} isDuplicate={(name, others) => others.includes(name)} limit={SHOWN} {...props} />;
}

/** Groups, `user/NAME` for one user and, with `everyone`, `*`. */
export function PartiesPicker({ everyone, ...props }: PickerProps<string[]> & { everyone?: boolean }) {
  const me = useMe();
  const known = useUsers(me.admin).data ?? [me];
  // A steward may not list users, and so knows of those parties that their policies name.
  const named = usePolicies(!me.admin && me.steward).data?.flatMap(partiesOf) ?? [];
  const isUser = (party: string) => party.startsWith("user/");
  const users = distinct([...known.map(({ name }) => `user/${name}`), ...named.filter(isUser)]);
  const peopled = new Set(known.flatMap(groupsOf));
  const groups = distinct([...peopled, ...named.filter((party) => party !== "*" && !isUser(party))]);
  const data = [
    { group: "Everyone", items: everyone ? ["*"] : [] },
    { group: "Groups", items: groups.sort() },
    { group: "Users", items: users },
  ];
  const { value, onChange } = props;
  const placeholder = value.length ? undefined : `A group or user/NAME${everyone ? ", or * for everyone" : ""}`;
  const mistaken = value.filter((name) => users.includes(`user/${name}`) && !peopled.has(name));
  return (
    <div>
      <NamesInput data={data} placeholder={placeholder} {...props} />
      {mistaken.map((name) => (
        <Text
          key={name}
          role="status"
          size="xs"
          mt={4}
          c="var(--mantine-color-yellow-light-color)"
          style={{ overflowWrap: "anywhere" }}
        >
          This means a group named {name}, and not the user.{" "}
          <Anchor
            component="button"
            type="button"
            size="xs"
            onClick={() => onChange(distinct(value.map((own) => (own === name ? `user/${name}` : own))))}
          >
            Make it user/{name}
          </Anchor>
        </Text>
      ))}
    </div>
  );
}

/** Only administrators may list users, so anyone else types a name, which counts on Enter or on leaving the field. */
export function UserPicker({ value, onChange, ...props }: PickerProps<string | null>) {
  const { admin } = useMe();
  const users = useUsers(admin);
  if (!admin) {
    return <NamesInput value={value ? [value] : []} onChange={(names) => onChange(names.at(-1) ?? null)} {...props} />;
  }
  return (
    <Select
      searchable
      {...clearable(props.label)}
      limit={SHOWN}
      data={distinct([...(users.data?.map(({ name }) => name) ?? []), ...(value ? [value] : [])])}
      nothingFoundMessage={users.isPending ? "Loading the users" : "No such user"}
      error={users.error && explain(users.error)}
      value={value}
      onChange={onChange}
      {...props}
    />
  );
}
