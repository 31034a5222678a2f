import { Anchor, Badge, Group, Stack, Text, Timeline } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";

import type { Schema } from "../api/types";
import { useMe } from "../session/me";
import { PolicyLinks } from "./access";
import { DatasetLink, Time } from "./labels";
import { to } from "./links";
import { Name } from "./Name";

type Change = Schema<"SchemaChange">;

const TITLES: Record<string, string> = {
  added: "Found in the source",
  removed: "Gone from the source",
  changed: "Its columns changed",
};

/** How tables have changed, and what each change broke. With `named`, each change says which table it is of. */
export function SchemaChanges({ changes, named }: { changes: Change[]; named?: boolean }) {
  return (
    <Timeline m="md" bulletSize={12} lineWidth={2} role="list" aria-label="Schema changes">
      {changes.map((change) => (
        <Timeline.Item key={`${change.at} ${change.dataset_id}`} role="listitem">
          <Entry change={change} named={named} />
        </Timeline.Item>
      ))}
    </Timeline>
  );
}

function Line({ color, verb, children }: { color: string; verb: string; children: ReactNode }) {
  return (
    <Group gap="xs" wrap="nowrap" align="baseline">
      <Badge color={color} w={116} flex="none">
        {verb}
      </Badge>
      <Group gap="2px 12px">{children}</Group>
    </Group>
  );
}

function Entry({ change, named }: { change: Change; named?: boolean }) {
  const me = useMe();
  const { views, policies, queries } = change.breaks;
  const columns = (color: string, verb: string, names: string[]) =>
    names.length > 0 && (
      <Line color={color} verb={verb}>
        <Name>{names.join(", ")}</Name>
      </Line>
    );
  return (
    <Stack gap={6}>
      <Group gap="xs" mt={-4}>
        {named &&
          (change.change === "removed" ? change.dataset : <DatasetLink name={change.dataset} id={change.dataset_id} />)}
        <Text fw={650} style={{ overflowWrap: "anywhere" }}>
          {change.renamed_from ? `Renamed from ${change.renamed_from}` : TITLES[change.change]}
        </Text>
        <Text c="dimmed">
          <Time at={change.at} />
        </Text>
      </Group>
      {columns("green", "added", change.added_columns)}
      {columns("orange", "dropped", change.dropped_columns)}
      {change.retyped_columns.map(({ column, from, to }) => (
        <Line key={column} color="yellow" verb="retyped">
          <Text>
            <Name>{column}</Name> from {from} to {to}
          </Text>
        </Line>
      ))}
      {views.length > 0 && (
        <Line color="red" verb="breaks views">
          {views.map((view) => (
            <DatasetLink key={view} name={`views.${view}`} />
          ))}
        </Line>
      )}
      {policies.length > 0 && (
        <Line color="red" verb="breaks policies">
          <PolicyLinks names={policies} />
        </Line>
      )}
      {queries.length > 0 && (
        <Line color="red" verb="breaks queries">
          {queries.map(({ id, user, started_at }) => {
            const words = (
              <>
                by {user}, <Time at={started_at} />
              </>
            );
            return me.admin || me.name === user ? (
              <Anchor key={id} component={Link} to={to.receipt(id)}>
                {words}
              </Anchor>
            ) : (
              <Text key={id}>{words}</Text>
            );
          })}
        </Line>
      )}
    </Stack>
  );
}
