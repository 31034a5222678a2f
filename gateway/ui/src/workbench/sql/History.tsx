import { Group, Text, UnstyledButton } from "@mantine/core";
import { History as HistoryIcon } from "lucide-react";
import { useEffect, useState } from "react";

import { api } from "../../api/client";
import { usePages } from "../../api/pages";
import { Time } from "../../parts/labels";
import { lasted, type Receipt, StateBadge } from "../../parts/receipts";
import { More } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { counted } from "../../parts/words";
import type { Run } from "../../results/useRun";
import { useMe } from "../../session/me";
import { Note } from "../catalog/Branch";
import { Searchable } from "../Searchable";
import classes from "../Workbench.module.css";

const WHILE_RUNNING = 2000;

function Entry({ receipt, recall }: { receipt: Receipt; recall: (sql: string) => void }) {
  const { sql, state, rows, started_at, as_user } = receipt;
  const facts = [state === "succeeded" && counted(rows, "row"), lasted(receipt), as_user && `as ${as_user}`];
  return (
    <UnstyledButton className={classes.choice} onClick={() => recall(sql)}>
      <Text component="code" ff="monospace" size="xs" lineClamp={3}>
        {sql.slice(0, 400)}
      </Text>
      <Group component="span" gap="2px 6px" mt={2}>
        <StateBadge state={state} />
        <Text span c="dimmed" size="xs">
          {facts.map((fact) => fact && `${fact} · `)}
          <Time at={started_at} />
        </Text>
      </Group>
    </UnstyledButton>
  );
}

/** The user's own queries, by any client, from their receipts. */
export function History({ run, recall }: { run: Run; recall: (sql: string) => void }) {
  const user = useMe().name;
  const [search, setSearch] = useState("");
  const receipts = usePages(["workbench", "history", user], (cursor, signal) =>
    api.GET("/v1/queries", { params: { query: { user, cursor } }, signal }),
  );
  const { data, refetch } = receipts;
  useEffect(() => void refetch(), [refetch, run.serial, run.state]);
  // A receipt may begin a little after its query is sent, and end a little after it is cancelled.
  const isUnsettled = run.state === "running" || data?.some(({ state }) => state === "running");
  useEffect(() => {
    const timer = isUnsettled ? setInterval(() => refetch({ cancelRefetch: false }), WHILE_RUNNING) : undefined;
    return () => clearInterval(timer);
  }, [isUnsettled, refetch]);

  const words = search.toLowerCase().split(/\s+/);
  const found = data?.filter(({ sql }) => words.every((word) => sql.toLowerCase().includes(word))) ?? [];
  const list = (all: unknown[]) => (
    <>
      {found.map((receipt) => (
        <Entry key={receipt.id} receipt={receipt} recall={recall} />
      ))}
      {search && (receipts.hasNextPage || !found.length) && (
        <Note>
          {counted(found.length, "match", "matches")} in your latest {counted(all.length, "query", "queries")}.
        </Note>
      )}
      <More query={receipts} />
    </>
  );
  const none = (
    <Empty icon={HistoryIcon} title="No queries yet">
      Those that you run, here or with another client, are listed here.
    </Empty>
  );
  return (
    <Searchable label="Find a past query" value={search} onChange={setSearch}>
      <Loaded query={receipts}>{(all) => (all.length ? list(all) : none)}</Loaded>
    </Searchable>
  );
}
