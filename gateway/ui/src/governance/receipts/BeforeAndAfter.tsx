import { Table, VisuallyHidden } from "@mantine/core";

import type { Schema } from "../../api/types";
import { Rows } from "../../parts/Rows";
import classes from "./receipts.module.css";

/** A value's innermost members, each with its path. */
function leaves(value: unknown, path: string[] = []): [string, string][] {
  if (value === null || value === undefined) return [];
  if (typeof value === "object" && !Array.isArray(value)) {
    return Object.entries(value).flatMap(([name, own]) => leaves(own, [...path, name]));
  }
  return [
    [
      JSON.stringify(path),
      typeof value === "string" && value ? value : JSON.stringify(value, null, 1).replace(/\n */g, " "),
    ],
  ];
}

export function membersOf(change: Schema<"Change">) {
  const [before, after] = [new Map(leaves(change.before)), new Map(leaves(change.after))];
  return [...new Set([...before.keys(), ...after.keys()])].map((path) => ({
    path,
    name: (JSON.parse(path) as string[]).join(".") || "value",
    before: before.get(path),
    after: after.get(path),
  }));
}

export function BeforeAndAfter({ change }: { change: Schema<"Change"> }) {
  return (
    <Rows label="Before and after" columns={["Field", "Before", "After"]} minWidth={340}>
      {membersOf(change).map(({ path, name, before, after }) => {
        const isChanged = before !== after;
        return (
          <Table.Tr key={path} className={classes.member}>
            <Table.Th scope="row" fw={isChanged ? 650 : 400}>
              {name}
              {isChanged && <VisuallyHidden>, changed</VisuallyHidden>}
            </Table.Th>
            <Table.Td>{isChanged && before ? <del>{before}</del> : before}</Table.Td>
            <Table.Td>{isChanged && after ? <ins>{after}</ins> : after}</Table.Td>
          </Table.Tr>
        );
      })}
    </Rows>
  );
}
