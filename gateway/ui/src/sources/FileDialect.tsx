import { Badge, Button, Grid, Group, Stack, Text } from "@mantine/core";
import { FileCheck } from "lucide-react";
import { useState } from "react";

import type { Schema } from "../api/types";
import { Card } from "../parts/Page";
import { Empty, Loaded, Warnings } from "../parts/states";
import { Preview } from "../results/Preview";
import { DialectForm } from "./DialectForm";
import { useSource } from "./source";
import { warningsAbout } from "./warnings";

/** How a file's text is read, which an administrator can correct. */
export function FileDialect({ dataset }: { dataset: Schema<"Dataset"> }) {
  const source = useSource(dataset.source);
  // Each reading is one query, which is run only on a click or after a correction.
  const [readings, setReadings] = useState(0);
  const read = () => setReadings((count) => count + 1);
  const sql = dataset.sql_name && dataset.actions.includes("read") && `SELECT * FROM ${dataset.sql_name} LIMIT 20`;
  const isSheet = dataset.sheet != null && !dataset.media_type?.includes("json");
  const show = sql && !readings && (
    <Button variant="default" size="xs" onClick={read}>
      Show the first rows
    </Button>
  );
  return (
    <Loaded query={source}>
      {(source) => (
        <Stack>
          <Warnings warnings={warningsAbout(source, dataset)} />
          <Grid>
            <Grid.Col span={{ base: 12, lg: 7 }}>
              {dataset.dialect || isSheet ? (
                <DialectForm dataset={dataset} source={source} onCorrected={read} />
              ) : (
                <Card>
                  <Empty icon={FileCheck} title="No dialect to show">
                    Delimiters, headers and the spelling of values are detected in CSV files and sheets.
                  </Empty>
                </Card>
              )}
            </Grid.Col>
            <Grid.Col span={{ base: 12, lg: 5 }}>
              <Card
                title="What it gives"
                actions={readings ? <Text c="dimmed">At most its first 20 rows</Text> : show}
                flush
              >
                <Group component="ul" aria-label="Columns" gap="xs" m={0} p="md" style={{ listStyle: "none" }}>
                  {dataset.variables.map(({ name, type }) => (
                    <Group component="li" key={name} gap={6} mr="sm" wrap="nowrap">
                      <Text fw={550} style={{ overflowWrap: "anywhere" }}>
                        {name}
                      </Text>{" "}
                      <Badge color="gray" ff="monospace" flex="none">
                        {type}
                      </Badge>
                    </Group>
                  ))}
                </Group>
                {sql && readings > 0 && <Preview key={readings} sql={sql} height={400} />}
              </Card>
            </Grid.Col>
          </Grid>
        </Stack>
      )}
    </Loaded>
  );
}
