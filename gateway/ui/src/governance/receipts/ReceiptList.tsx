import { Anchor, Group, Table, Text } from "@mantine/core";
import { ReceiptText, SearchX } from "lucide-react";
import { Link, useLocation } from "react-router";

import { api } from "../../api/client";
import { usePages } from "../../api/pages";
import { Time } from "../../parts/labels";
import { to } from "../../parts/links";
import { Card } from "../../parts/Page";
import { lasted, type Receipt, StateBadge, STATES } from "../../parts/receipts";
import { More, Rows } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { number } from "../../parts/words";
import { useMe } from "../../session/me";
import { UserPicker } from "../pickers";
import { CancelQuery } from "./CancelQuery";
import { ChoiceFilter, FilterBar, NameFilter, SinceFilter, useFilters } from "./filters";
import classes from "./receipts.module.css";

const right = (text: string) => <div className={classes.amount}>{text}</div>;

function Line({ receipt }: { receipt: Receipt }) {
  const { id, sql, state, user, as_user, rows, started_at } = receipt;
  const { search } = useLocation();
  return (
    <Table.Tr>
      <Table.Td w="100%" maw={0}>
        <Anchor component={Link} to={to.receipt(id)} state={{ search }} className={classes.sql}>
          {sql.trim().slice(0, 200) || "An empty statement"}
        </Anchor>
      </Table.Td>
      <Table.Td>
        <Group gap="xs" wrap="nowrap">
          <StateBadge state={state} />
          <CancelQuery receipt={receipt} size="compact-xs" />
        </Group>
      </Table.Td>
      <Table.Td>
        <Text truncate maw={240}>
          {user}{" "}
          {as_user && (
            <Text span c="dimmed">
              as {as_user}
            </Text>
          )}
        </Text>
      </Table.Td>
      <Table.Td>
        <Time at={started_at} />
      </Table.Td>
      <Table.Td className={classes.amount}>{lasted(receipt)}</Table.Td>
      <Table.Td className={classes.amount}>{state !== "running" && number(rows)}</Table.Td>
    </Table.Tr>
  );
}

export function ReceiptList() {
  const { admin } = useMe();
  const filters = useFilters(["user", "state", "dataset", "column", "since", "until"]);
  const receipts = usePages(["receipts", filters.values], (cursor, signal) =>
    api.GET("/v1/queries", { params: { query: { ...filters.values, cursor, limit: 50 } }, signal }),
  );
  const none = filters.isFiltered ? (
    <Empty icon={SearchX} title="No receipt matches these filters" />
  ) : (
    <Empty icon={ReceiptText} title="No receipts yet">
      Every SQL query and download leaves one, even if it is refused.
    </Empty>
  );
  return (
    <>
      <FilterBar filters={filters}>
        {admin && <UserPicker label="User" placeholder="Anyone" {...filters.field("user")} />}
        <ChoiceFilter label="State" placeholder="Any state" choices={STATES} {...filters.field("state")} />
        <NameFilter label="Dataset" placeholder="Its full name" {...filters.field("dataset")} />
        <NameFilter label="Column" placeholder="Its name" {...filters.field("column")} />
        <SinceFilter {...filters.field("since")} />
        {filters.values.until && <NameFilter label="Until" placeholder="A date" {...filters.field("until")} />}
      </FilterBar>
      <Card flush>
        <Loaded query={receipts}>
          {(items) =>
            items.length === 0 && !receipts.hasNextPage ? (
              none
            ) : (
              <Rows
                label="Receipts"
                minWidth={820}
                columns={["Query", "State", "User", "Started", right("Time"), right("Rows")]}
              >
                {items.map((receipt) => (
                  <Line key={receipt.id} receipt={receipt} />
                ))}
              </Rows>
            )
          }
        </Loaded>
        <More query={receipts} />
      </Card>
    </>
  );
}
