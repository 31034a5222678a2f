import { Badge, Button } from "@mantine/core";
import { useState } from "react";

import { api } from "../../api/client";
import type { Schema } from "../../api/types";
import { Confirm } from "../../parts/Confirm";
import { duration } from "../../parts/words";

export type Receipt = Schema<"Receipt">;

const COLOURS = new Map([
  ["running", "lake"],
  ["succeeded", "green"],
  ["failed", "red"],
  ["cancelled", "gray"],
  ["interrupted", "yellow"],
]);
export const STATES = [...COLOURS.keys()];

export const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

export function StateBadge({ state }: { state: string }) {
  return (
    <Badge color={COLOURS.get(state) ?? "gray"} miw="max-content">
      {capital(state)}
    </Badge>
  );
}

export const lasted = ({ started_at, ended_at }: Receipt) =>
  ended_at ? duration(Date.parse(ended_at) - Date.parse(started_at)) : undefined;

export function CancelQuery({ receipt: { id, user, state }, size }: { receipt: Receipt; size?: string }) {
  const [isAsking, setAsking] = useState(false);
  const act = () => api.DELETE("/v1/queries/{id}", { params: { path: { id } } });
  return (
    <>
      {state === "running" && (
        <Button variant="default" size={size} onClick={() => setAsking(true)}>
          Cancel query
        </Button>
      )}
      {isAsking && (
        <Confirm title="Cancel this query?" verb="Stop the query" act={act} onClose={() => setAsking(false)}>
          It stops at its sources too, and {user} gets an error in place of the rest of the answer.
        </Confirm>
      )}
    </>
  );
}
