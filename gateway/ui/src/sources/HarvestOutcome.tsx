import { Alert, Anchor, Badge, CloseButton, Group, Text } from "@mantine/core";
import { CircleCheck } from "lucide-react";
import { Link } from "react-router";

import type { Schema } from "../api/types";
import { DatasetLink } from "../parts/labels";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { counted, number } from "../parts/words";
import { Few } from "./Few";
import { Reviews } from "./Reviews";

const WAYS = [
  ["removed", "red"],
  ["added", "green"],
  ["changed", "gray"],
] as const;

interface HarvestOutcomeProps {
  source: string;
  harvest: Schema<"Harvest">;
  onClose: () => void;
}

export function HarvestOutcome({ source, harvest, onClose }: HarvestOutcomeProps) {
  const differences = WAYS.flatMap(([way, colour]) => harvest[way].map((name) => ({ way, colour, name })));
  const counts = WAYS.filter(([way]) => harvest[way].length).map(([way]) => `${number(harvest[way].length)} ${way}`);
  const warnings = harvest.warnings.length ? `, with ${counted(harvest.warnings.length, "warning")}` : "";
  const summary = `Harvested ${counted(harvest.datasets, "dataset")}${warnings}: ${counts.join(", ") || "nothing has changed"}`;
  const isBreaking = harvest.schema_changes.some(({ breaks }) => Object.values(breaks).some((own) => own.length));
  const actions = (
    <>
      {harvest.schema_changes.length > 0 && (
        <Anchor
          component={Link}
          to={to.source(source, "changes")}
          c={isBreaking ? "var(--mantine-color-error)" : undefined}
        >
          {isBreaking ? "See what this breaks" : "See the columns"}
        </Anchor>
      )}
      <CloseButton aria-label="Dismiss" onClick={onClose} />
    </>
  );
  return (
    <>
      {differences.length ? (
        <Card title={<span role="status">{summary}</span>} actions={actions} flush>
          <Few label="What the harvest found" items={differences}>
            {({ way, colour, name }) => (
              <Group gap="xs" wrap="nowrap">
                <Badge color={colour} w={76} flex="none">
                  {way}
                </Badge>
                {way === "removed" ? <Text>{name}</Text> : <DatasetLink name={name} />}
              </Group>
            )}
          </Few>
        </Card>
      ) : (
        <Alert
          color="green"
          role="status"
          icon={<CircleCheck size={18} />}
          withCloseButton
          closeButtonLabel="Dismiss"
          onClose={onClose}
        >
          {summary}.
        </Alert>
      )}
      <Reviews reviews={harvest.reviews} source={source} />
    </>
  );
}
