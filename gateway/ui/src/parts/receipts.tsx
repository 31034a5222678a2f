// How a query stands, as its receipt tells it.
import { Badge } from "@mantine/core";

import type { Schema } from "../api/types";
import { capital, duration } from "./words";

export type Receipt = Schema<"Receipt">;

const COLOURS = new Map([
  ["running", "lake"],
  ["succeeded", "green"],
  ["failed", "red"],
  ["cancelled", "gray"],
  ["interrupted", "yellow"],
]);
export const STATES = [...COLOURS.keys()];

export function StateBadge({ state }: { state: string }) {
  return (
    <Badge color={COLOURS.get(state) ?? "gray"} miw="max-content">
      {capital(state)}
    </Badge>
  );
}

export const lasted = ({ started_at, ended_at }: Receipt) =>
  ended_at ? duration(Date.parse(ended_at) - Date.parse(started_at)) : undefined;
