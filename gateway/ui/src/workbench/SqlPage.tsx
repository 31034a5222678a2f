import { Button, Drawer, Paper } from "@mantine/core";
import { useDisclosure, useMediaQuery } from "@mantine/hooks";
import { PanelLeft, Workflow } from "lucide-react";
import { useState } from "react";

import { askSql } from "../results/ask";
import { Results } from "../results/Results";
import { useMe } from "../session/me";
import { Bench } from "./Bench";
import { explained } from "./editor/passage";
import { QueryPage } from "./QueryPage";
import { SaveMenu } from "./saving/SaveMenu";
import { RunAs, RunningAs } from "./sql/RunAs";
import { Side } from "./sql/Side";
import { StoredQueries } from "./sql/StoredQueries";
import { useArrival } from "./sql/useArrival";
import { useBench } from "./useBench";
import classes from "./Workbench.module.css";

export function SqlPage() {
  const me = useMe();
  const [ranAs, setRanAs] = useState<string | null>(null);
  const bench = useBench("sql", (sql, as_user) => {
    setRanAs(as_user);
    return askSql({ sql, as_user });
  });
  const { asUser, runAs } = bench.draft;
  useArrival(bench.open);

  const isWide = useMediaQuery("(min-width: 62em)", undefined, { getInitialValueInEffect: false });
  const [isDrawerOpen, drawer] = useDisclosure();
  const toEditor = (act: (text: string) => void) => (text: string) => {
    act(text);
    drawer.close();
    // A drawer gives the focus back to its button as it closes.
    if (isWide) bench.editor.current?.focus();
  };
  const side = (
    <Side
      run={bench.run}
      insert={toEditor((text) => bench.editor.current?.insert(text))}
      recall={toEditor(bench.open)}
    />
  );
  const isEmpty = !bench.draft.text.trim();

  return (
    <QueryPage tab="sql">
      <div className={classes.bench}>
        {isWide ? (
          <Paper component="aside" aria-label="Catalog and history" withBorder className={classes.side}>
            {side}
          </Paper>
        ) : (
          <Drawer
            opened={isDrawerOpen}
            onClose={drawer.close}
            title="Catalog and history"
            position="left"
            size="xs"
            styles={{ body: { height: "calc(100% - 60px)", padding: 0 } }}
          >
            {side}
          </Drawer>
        )}
        <Bench
          bench={bench}
          placeholder="Write a query, and name its tables as source.table."
          notice={<RunningAs user={asUser} ranAs={bench.sent ? ranAs : asUser} onChange={runAs} />}
          tools={
            <Button
              size="xs"
              variant="default"
              leftSection={<Workflow size={14} aria-hidden />}
              disabled={isEmpty}
              onClick={() => bench.submit(explained)}
            >
              Explain
            </Button>
          }
          options={
            <>
              {!isWide && (
                <Button
                  size="xs"
                  variant="default"
                  leftSection={<PanelLeft size={14} aria-hidden />}
                  onClick={drawer.open}
                >
                  Browse
                </Button>
              )}
              {me.admin && <RunAs user={asUser} onChange={runAs} />}
              <SaveMenu bench={bench} />
            </>
          }
        >
          <Results run={bench.run} height="100%" idle={<StoredQueries run={(sql) => bench.open(sql, true)} />} />
        </Bench>
      </div>
    </QueryPage>
  );
}
