import { Stack } from "@mantine/core";
import { useEffect } from "react";

import { useReceipt } from "../api/receipts";
import { Failure, Loading } from "../parts/states";
import { askSql } from "./ask";
import { Grid } from "./grid/Grid";
import { heightFor } from "./grid/layout";
import { maskedColumns } from "./masked";
import { Shortfall } from "./Shortfall";
import { useRun } from "./useRun";

interface PreviewProps {
  sql: string;
  asUser?: string | null;
  /** The most that it takes. */
  height?: number | string;
}

/** Runs a query at once, and again whenever it or its user changes, and shows only the rows. */
export function Preview(props: PreviewProps) {
  // The rows of one user never stand under the name of the next.
  return <Rows key={JSON.stringify([props.sql, props.asUser])} {...props} />;
}

function Rows({ sql, asUser, height = 420 }: PreviewProps) {
  const run = useRun();
  const { start, table, rowCount, state } = run;
  useEffect(() => void start(askSql({ sql, as_user: asUser || undefined })), [start, sql, asUser]);
  const receipt = useReceipt(state === "running" ? undefined : run.queryId);
  if (run.error && !rowCount) return <Failure error={run.error} retry={() => run.ask && start(run.ask)} />;
  if (!table) return <Loading />;
  return (
    <Stack gap={0} mah={height} h={state === "done" ? heightFor(rowCount) : height}>
      <Shortfall run={run} />
      <Grid
        table={table}
        count={rowCount}
        masked={maskedColumns(table.columns, receipt.data)}
        isWhole={state === "done"}
      />
    </Stack>
  );
}
