import { Anchor, Badge, Code, Group, Stack, Text } from "@mantine/core";
import { Fragment, type ReactNode } from "react";
import { Link } from "react-router";

import type { Schema } from "../api/types";
import { DatasetLink, Time } from "../parts/labels";
import { to } from "../parts/links";
import classes from "./sources.module.css";

const COLOURS: Record<string, string> = { added: "green", removed: "red" };

/** How tables have changed, and what each change broke. */
export function ChangeList({ changes, named }: { changes: Schema<"SchemaChange">[]; named?: boolean }) {
  const link = (path: string, text: string) => (
    <Anchor component={Link} to={path}>
      {text}
    </Anchor>
  );
  return (
    <ul className={classes.lines} aria-label="Schema changes">
      {changes.map(({ breaks, ...own }) => (
        <Stack component="li" key={`${own.at} ${own.dataset_id}`} gap={4} className={classes.line}>
          <Group gap="xs">
            <Badge color={COLOURS[own.change] ?? "gray"}>{own.change}</Badge>
            {named && (own.change === "removed" ? own.dataset : <DatasetLink name={own.dataset} id={own.dataset_id} />)}
            {own.renamed_from && <Text c="dimmed">from {own.renamed_from}</Text>}
            <Text c="dimmed" ml="auto">
              <Time at={own.at} />
            </Text>
          </Group>
          <Items
            label="New columns"
            items={own.added_columns.map((name) => (
              <Code>{name}</Code>
            ))}
          />
          <Items
            label="Dropped columns"
            items={own.dropped_columns.map((name) => (
              <Code>{name}</Code>
            ))}
          />
          <Items
            label="Retyped"
            items={own.retyped_columns.map((type) => (
              <>
                <Code>{type.column}</Code> from {type.from} to {type.to}
              </>
            ))}
          />
          <Items label="Breaks the views" isBroken items={breaks.views} />
          <Items
            label="Breaks the policies"
            isBroken
            items={breaks.policies.map((name) => link(to.policy(name), name))}
          />
          <Items
            label="Breaks recent queries by"
            isBroken
            items={breaks.queries.map(({ id, user }) => link(to.receipt(id), user))}
          />
        </Stack>
      ))}
    </ul>
  );
}

function Items({ label, items, isBroken }: { label: string; items: ReactNode[]; isBroken?: boolean }) {
  if (!items.length) return null;
  return (
    <Text>
      <Text span c={isBroken ? "var(--mantine-color-error)" : "dimmed"}>
        {label}{" "}
      </Text>
      {items.map((item, index) => (
        <Fragment key={index}>
          {index > 0 && ", "}
          {item}
        </Fragment>
      ))}
    </Text>
  );
}
