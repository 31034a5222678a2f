import { Button } from "@mantine/core";
import { useState } from "react";

import { api } from "../../api/client";
import { Confirm } from "../../parts/Confirm";
import type { Receipt } from "../../parts/receipts";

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
