import { Badge } from "@mantine/core";
import { CircleCheck, CircleX, Hourglass, Link2, type LucideIcon } from "lucide-react";

const STATES: Record<string, [label: string, colour: string, icon: LucideIcon]> = {
  up: ["Up", "green", CircleCheck],
  down: ["Down", "red", CircleX],
  busy: ["Busy", "yellow", Hourglass],
  external: ["External", "gray", Link2],
};

export function StateBadge({ state }: { state: string }) {
  const [label, colour, Icon] = STATES[state] ?? [state, "gray"];
  return (
    <Badge color={colour} miw="max-content" leftSection={Icon && <Icon size={12} aria-hidden />}>
      {label}
    </Badge>
  );
}
