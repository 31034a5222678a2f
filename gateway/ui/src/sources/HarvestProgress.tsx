import { Group, Loader, Paper, Text } from "@mantine/core";
import { useInterval } from "@mantine/hooks";
import { Circle, CircleCheck } from "lucide-react";
import { useState } from "react";

import { counted, duration } from "../parts/words";
import { useHarvests } from "./harvests";

const STEPS = [
  ["connecting", "Connecting"],
  ["reading", "Reading its schema"],
  ["storing", "Storing in the catalog"],
] as const;

interface HarvestProgressProps {
  source: string;
  /** When this page asked for the harvest, if it did. */
  askedAt?: number;
}

/** The phase that a harvest is in, as the gateway tells it. */
export function HarvestProgress({ source, askedAt }: HarvestProgressProps) {
  const harvests = useHarvests(askedAt ? 400 : 2000);
  const [now, setNow] = useState(Date.now);
  useInterval(() => setNow(Date.now()), 250, { autoInvoke: true });
  const all = harvests.dataUpdatedAt >= (askedAt ?? 0) ? harvests.data?.filter((own) => own.source === source) : [];
  const harvest = all?.find((own) => own.phase !== "waiting") ?? all?.[0];
  const at = STEPS.findIndex(([phase]) => phase === harvest?.phase);
  const began = askedAt ?? (harvest ? Date.parse(harvest.started_at) : now);
  const seconds = Math.floor((now - began) / 1000);
  return (
    <Paper withBorder px="md" py="sm" role="group" aria-label={`Harvest of ${source}`}>
      <Group justify="space-between" gap="xs">
        <Group gap="xs" wrap="nowrap">
          {at < 0 && <Loader size={14} />}
          <Text fw={600} role="status" style={{ overflowWrap: "anywhere" }}>
            {harvest?.phase === "waiting" ? `Waiting to harvest ${source}` : `Harvesting ${source}`}
            {harvest?.datasets != null && `: ${counted(harvest.datasets, "dataset")} found`}
          </Text>
        </Group>
        <Group gap="md" style={{ rowGap: 4 }}>
          {STEPS.map(([phase, label], index) => (
            <Group key={phase} gap={6} aria-current={index === at ? "step" : undefined}>
              {index < at && <CircleCheck size={15} color="var(--mantine-color-green-light-color)" aria-hidden />}
              {index === at && <Loader size={15} />}
              {index > at && <Circle size={15} color="var(--mantine-color-dimmed)" aria-hidden />}
              <Text c={index === at ? undefined : "dimmed"}>{label}</Text>
            </Group>
          ))}
          <Text c="dimmed" role="timer" miw={32} ta="right" style={{ fontVariantNumeric: "tabular-nums" }}>
            {seconds > 0 ? duration(seconds * 1000) : "0 s"}
          </Text>
        </Group>
      </Group>
    </Paper>
  );
}
