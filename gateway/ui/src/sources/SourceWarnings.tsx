import { Anchor, Group, Text } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import { Link } from "react-router";

import { explain } from "../api/problem";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { useMe } from "../session/me";
import { connectorOf, schemeOf, useConnectors } from "./connectors";
import { Few } from "./Few";
import { literally } from "./patterns";
import type { Governed } from "./source";
import { lacksTable, matchesNothing, splitWarning } from "./warnings";

/** Each warning that names an option of a table links to where that is set. */
export function SourceWarnings({ source }: { source: Governed }) {
  const { admin } = useMe();
  const options = connectorOf(useConnectors().data, schemeOf(source.url))?.options.filter((own) => own.isByTable);
  if (!source.warnings.length) return null;
  const remedy = (table: string, message: string) => {
    const words = message.split(/\W+/);
    const option = options?.findLast(({ key }) => words.includes(key))?.key;
    if (!option) return undefined;
    if (!lacksTable(message)) {
      return {
        to: to.dataset(`${source.name}.${table}`, "format"),
        children: admin ? "Correct the format" : "See the format",
      };
    }
    // There is no table to open.
    const state = matchesNothing(message) ? undefined : { pattern: literally(table), key: option, value: "" };
    return admin ? { to: to.source(source.name, "settings"), state, children: "Set its options" } : undefined;
  };
  return (
    <Card title="Warnings" flush>
      <Few label="Warnings" items={source.warnings.map(splitWarning)}>
        {({ table, message }) => {
          const link = table && remedy(table, message);
          return (
            <Group gap="xs" align="flex-start" wrap="nowrap">
              <TriangleAlert
                size={16}
                aria-hidden
                color="var(--mantine-color-yellow-light-color)"
                style={{ flex: "none", marginTop: 2 }}
              />
              <div>
                {table && <Text fw={550}>{table}</Text>}
                <Text>
                  {explain(message)} {link && <Anchor component={Link} {...link} />}
                </Text>
              </div>
            </Group>
          );
        }}
      </Few>
    </Card>
  );
}
