import { skipToken, useQuery } from "@tanstack/react-query";

import { api, body } from "../../api/client";
import type { Schema } from "../../api/types";

/** Null deletes a policy. */
export type Proposal = Omit<Schema<"Proposal">, "policies"> & { policies?: Record<string, Schema<"Policy"> | null> };

/** What a change would do. `check` can refuse it first. */
export function usePreview(proposal: Proposal | undefined, check?: () => Promise<unknown>) {
  return useQuery({
    queryKey: ["change-preview", JSON.stringify(proposal)],
    queryFn: proposal
      ? async ({ signal }) => {
          await check?.();
          return body(api.POST("/v1/preview", { body: proposal as Schema<"Proposal">, signal }));
        }
      : skipToken,
    gcTime: 0,
  });
}
