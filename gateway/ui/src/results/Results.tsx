import { Box, Group, Paper, Tabs } from "@mantine/core";
import { Ban, ChartColumn, Table2, Workflow } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";

import { explain } from "../api/problem";
import { useReceipt } from "../api/receipts";
import { Empty, FormError, Loaded, Loading, NotPermitted } from "../parts/states";
import type { Setup } from "./chart/points";
import { Download } from "./download/Download";
import { Grid } from "./grid/Grid";
import { maskedColumns } from "./masked";
import { Explained, isExplained } from "./plan/Explained";
import classes from "./Results.module.css";
import { Shortfall } from "./Shortfall";
import { Status } from "./Status";
import { Turtle } from "./Turtle";
import type { Run } from "./useRun";

const Chart = lazy(async () => ({ default: (await import("./chart/Chart")).Chart }));
const Plan = lazy(async () => ({ default: (await import("./plan/Plan")).Plan }));

interface ResultsProps {
  run: Run;
  height?: number | string;
  /** What stands here before the first run. */
  idle?: ReactNode;
  /** SPARQL reads no source, so it has no plan. */
  isSparql?: boolean;
}

/** What stands in the place of rows while there are none. */
function NoRows({ run: { state, error, document } }: { run: Run }) {
  if (document !== undefined) return <Turtle text={document} />;
  if (state === "running") return <Loading />;
  if (!error) return <Empty icon={Ban} title="The query was cancelled" />;
  if (error.code === "forbidden") {
    return (
      <div role="alert">
        <NotPermitted>{explain(error)}</NotPermitted>
      </div>
    );
  }
  return (
    <Box p="md">
      <FormError error={error} />
    </Box>
  );
}

/** A run's status, and its answer as rows, a chart or a plan. It has its own border. */
export function Results({ run, height = 480, idle, isSparql }: ResultsProps) {
  const { state, rowCount, serial } = run;
  const [wanted, setWanted] = useState<string | null>("rows");
  // Each explanation opens on its picture, and leaves the tab that rows are shown in as it was.
  const [turned, setTurned] = useState<{ serial: number; tab: string | null }>();
  // A chart's setup lasts while the columns stay the same, as when a query is run with another condition.
  const [charted, setCharted] = useState<{ shape: string; setup: Setup }>();
  const receipt = useReceipt(state === "running" ? undefined : run.queryId);
  if (state === "idle") {
    return (
      <Paper withBorder h={height} className={classes.results} style={{ justifyContent: "center" }}>
        {idle ?? <Empty icon={Table2} title="Run a query to see its rows" />}
      </Paper>
    );
  }
  const table = rowCount > 0 || state === "done" || run.isCapped ? run.table : undefined;
  const hasPlan = !isSparql && run.document === undefined;
  const isExplanation = hasPlan && state === "done" && !!table && isExplained(table);
  const ofExplanation = turned?.serial === serial ? turned.tab : "plan";
  const tab = isExplanation ? ofExplanation : !hasPlan && (wanted === "plan" || !table) ? "rows" : wanted;
  const turn = (next: string | null) => (isExplanation ? setTurned({ serial, tab: next }) : setWanted(next));
  const panel = (value: string, content: ReactNode) => (
    <Tabs.Panel value={value} className={tab === value ? classes.panel : undefined} tabIndex={table ? undefined : 0}>
      {tab === value && (table ? <Suspense fallback={<Loading />}>{content}</Suspense> : <NoRows run={run} />)}
    </Tabs.Panel>
  );
  const shape = JSON.stringify(table?.columns ?? []);
  const isWhole = state === "done";
  return (
    <Paper component="section" aria-label="Results" withBorder h={height} className={classes.results}>
      <Tabs value={tab} onChange={turn} display="contents">
        <Group gap="0 12px" className={classes.top}>
          <Tabs.List aria-label="Views of the answer">
            <Tabs.Tab value="rows" leftSection={<Table2 size={15} aria-hidden />}>
              {isExplanation ? "Text" : "Rows"}
            </Tabs.Tab>
            <Tabs.Tab
              value="chart"
              leftSection={<ChartColumn size={15} aria-hidden />}
              disabled={isExplanation || (!hasPlan && !table)}
            >
              Chart
            </Tabs.Tab>
            {hasPlan && (
              <Tabs.Tab value="plan" leftSection={<Workflow size={15} aria-hidden />}>
                Plan
              </Tabs.Tab>
            )}
          </Tabs.List>
          <Group gap="sm" flex="1 1 auto" py={6} pl="sm" wrap="nowrap">
            <Status run={run} receipt={receipt.data} />
            <Download key={serial} run={run} />
          </Group>
        </Group>
        {table && <Shortfall run={run} />}
        {panel(
          "rows",
          table &&
            (isExplanation ? (
              <Explained table={table} />
            ) : (
              <Grid
                key={serial}
                {...{ table, isWhole }}
                count={rowCount}
                masked={maskedColumns(table.columns, receipt.data)}
              />
            )),
        )}
        {panel(
          "chart",
          table && (
            <Chart
              key={serial}
              table={table}
              count={rowCount}
              setup={charted?.shape === shape ? charted.setup : undefined}
              onChange={(setup) => setCharted({ shape, setup })}
            />
          ),
        )}
        {hasPlan && panel("plan", <Loaded query={receipt}>{(own) => <Plan key={own.id} receipt={own} />}</Loaded>)}
      </Tabs>
    </Paper>
  );
}
