import { Badge, Code, Group, Stack, Text } from "@mantine/core";
import { Database, Workflow } from "lucide-react";

import type { Schema } from "../../api/types";
import { Empty } from "../../parts/states";
import { duration } from "../../parts/words";
import { moved, Picture, tint } from "./Picture";
import classes from "./Plan.module.css";
import { type SourceUse, sourcesOf, type Stage, stagesOf } from "./stages";

function Sent({ source, hasRun }: { source: SourceUse; hasRun: boolean }) {
  return (
    <Stack role="group" aria-label={`Sent to ${source.name}`} gap={6}>
      {source.scans.map((scan, index) => (
        <div key={index}>
          <Group gap="2px 8px" mb={4}>
            <Badge style={tint(source.colour)}>{source.name}</Badge>
            <Text fw={600}>{scan.table}</Text>
            {hasRun && (
              <Text c="dimmed">
                {moved(scan)} in {duration(scan.microseconds / 1000)}
              </Text>
            )}
          </Group>
          <Code block className={classes.statement}>
            {scan.statement}
          </Code>
          {scan.notes.map((note, at) => (
            <Text key={at} size="xs" c="dimmed" mt={4}>
              {note}
            </Text>
          ))}
        </div>
      ))}
    </Stack>
  );
}

function InGateway({ stages }: { stages: Stage[] }) {
  const steps = stages.flatMap(({ scan, steps }) => (scan ? [] : steps));
  if (steps.length === 0) return null;
  return (
    <div>
      <Badge style={tint()} mb={6}>
        The gateway
      </Badge>
      <dl className={classes.steps}>
        {steps.flatMap(({ operation, detail }, index) => [
          <dt key={`name ${index}`}>{operation}</dt>,
          <dd key={index}>{detail}</dd>,
        ])}
      </dl>
    </div>
  );
}

/** What ran in which source and what in the gateway, from a query's receipt. */
export function Plan({ receipt: { plan, state, scans, planned_scans } }: { receipt: Schema<"Receipt"> }) {
  if (state === "running") return <Empty icon={Workflow} title="The plan is drawn when the query has ended" />;
  const hasRun = scans.length > 0 || plan.some(({ rows }) => typeof rows === "number");
  const reads = hasRun ? scans : planned_scans;
  const [stages, sources] = [stagesOf(plan, reads), sourcesOf(reads)];
  if (stages.length + sources.length === 0) {
    return (
      <Empty icon={Workflow} title="There is no plan to draw">
        No source was read.
      </Empty>
    );
  }
  return (
    <div role="region" aria-label="Where the query ran" tabIndex={0} className={classes.plan}>
      <Group px="md" py={8} gap="4px 20px" className={classes.totals}>
        {!hasRun && sources.length > 0 && <Text c="dimmed">Not run. It would read:</Text>}
        {sources.length === 0 && <Text c="dimmed">No source was read.</Text>}
        {sources.map((source) => (
          <Group key={source.name} gap={6} role="group" aria-label={`Total from ${source.name}`}>
            <Badge style={tint(source.colour)} leftSection={<Database size={11} aria-hidden />}>
              {source.name}
            </Badge>
            {hasRun && <Text>{moved(source)}</Text>}
          </Group>
        ))}
      </Group>
      {stages.length > 0 && <Picture {...{ stages, sources, hasRun }} />}
      <Stack p="md" className={classes.details}>
        {stages.length === 0 && (
          <Text c="dimmed">The receipt has no plan to draw, as for one of more than 200 steps.</Text>
        )}
        {sources.map((source) => (
          <Sent key={source.name} source={source} hasRun={hasRun} />
        ))}
        <InGateway stages={stages} />
      </Stack>
    </div>
  );
}
