import { Anchor, Badge, Drawer, Table, Text } from "@mantine/core";
import { History, SearchX } from "lucide-react";
import { useState } from "react";

import { api } from "../../api/client";
import { usePages } from "../../api/pages";
import type { Schema } from "../../api/types";
import { Time } from "../../parts/labels";
import { Card } from "../../parts/Page";
import { More, Rows } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { capital, moment } from "../../parts/words";
import { UserPicker } from "../pickers";
import { BeforeAndAfter, membersOf } from "./BeforeAndAfter";
import { ChoiceFilter, FilterBar, NameFilter, SinceFilter, useFilters } from "./filters";

type Change = Schema<"Change">;

const KINDS = ["policy", "user", "tag", "view", "labels", "template", "vocabulary"];
const ACTIONS = new Map([
  ["add", { word: "Added", color: "green" }],
  ["change", { word: "Changed", color: "lake" }],
  ["remove", { word: "Removed", color: "red" }],
]);
const actionOf = ({ action }: Change) => ACTIONS.get(action) ?? { word: action, color: "gray" };

function Line({ change, onOpen }: { change: Change; onOpen: () => void }) {
  const { word, color } = actionOf(change);
  const changed = change.action === "change" ? membersOf(change).filter((own) => own.before !== own.after) : [];
  return (
    <Table.Tr>
      <Table.Td>
        <Anchor
          component="button"
          ta="left"
          aria-haspopup="dialog"
          onClick={onOpen}
          style={{ overflowWrap: "anywhere" }}
        >
          {change.name}
        </Anchor>
      </Table.Td>
      <Table.Td>{capital(change.kind)}</Table.Td>
      <Table.Td>
        <Badge color={color} mr="xs">
          {word}
        </Badge>
        <Text span c="dimmed">
          {changed.map(({ name }) => name).join(", ")}
        </Text>
      </Table.Td>
      <Table.Td>{change.user}</Table.Td>
      <Table.Td>
        <Time at={change.at} />
      </Table.Td>
    </Table.Tr>
  );
}

/** The record of changes to access. */
export function ChangeList() {
  const filters = useFilters(["kind", "name", "user", "since"]);
  const changes = usePages(["changes", filters.values], (cursor, signal) =>
    api.GET("/v1/changes", { params: { query: { ...filters.values, cursor, limit: 50 } }, signal }),
  );
  const [shown, setShown] = useState<Change>();
  const [isOpen, setOpen] = useState(false);
  const none = filters.isFiltered ? (
    <Empty icon={SearchX} title="No change matches these filters" />
  ) : (
    <Empty icon={History} title="No changes yet">
      Each change to a policy, user, tag, view, template, vocabulary or a dataset's labels is recorded here.
    </Empty>
  );
  return (
    <>
      <FilterBar filters={filters}>
        <UserPicker label="Made by" placeholder="Anyone" {...filters.field("user")} />
        <ChoiceFilter label="Kind" placeholder="Any kind" choices={KINDS} {...filters.field("kind")} />
        <NameFilter label="Name" placeholder="Its full name" {...filters.field("name")} />
        <SinceFilter {...filters.field("since")} />
      </FilterBar>
      <Card flush>
        <Loaded query={changes}>
          {(items) =>
            items.length === 0 && !changes.hasNextPage ? (
              none
            ) : (
              <Rows label="Changes" columns={["Name", "Kind", "Change", "Made by", "When"]}>
                {items.map((change) => (
                  <Line key={change.id} change={change} onOpen={() => (setShown(change), setOpen(true))} />
                ))}
              </Rows>
            )
          }
        </Loaded>
        <More query={changes} />
      </Card>
      <Drawer
        opened={isOpen}
        onClose={() => setOpen(false)}
        size="xl"
        title={shown && `${capital(shown.kind)} ${shown.name}`}
      >
        {shown && (
          <>
            <Text c="dimmed" mb="sm">
              {actionOf(shown).word} by {shown.user} on {moment(shown.at)}
            </Text>
            <BeforeAndAfter change={shown} />
          </>
        )}
      </Drawer>
    </>
  );
}
