import { Text } from "@mantine/core";

import type { Table } from "../answer";
import { cellsOf } from "../reading/json";
import classes from "../Results.module.css";

export const isExplained = ({ columns, rows }: Table): boolean =>
  columns.map(({ name }) => name).join() === "plan_type,plan" && rows.length > 0 && rows.length < 10;

/** The rows of an EXPLAIN, each of which is a text of many lines. */
export function Explained({ table }: { table: Table }) {
  return (
    <div role="region" aria-label="Explanation" tabIndex={0} className={classes.panel}>
      {table.rows.map(cellsOf).map(([name, text], index) => (
        <div key={index}>
          <Text fw={650} px="md" pt="md" mb={-8}>
            {name}
          </Text>
          <pre className={classes.text}>{text}</pre>
        </div>
      ))}
    </div>
  );
}
