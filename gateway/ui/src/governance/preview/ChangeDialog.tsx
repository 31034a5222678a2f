import { Paper } from "@mantine/core";

import { Problem } from "../../api/problem";
import { FormDialog, type FormDialogProps } from "../../parts/FormDialog";
import { Impacts } from "./Impacts";
import { type Proposal, usePreview } from "./usePreview";

interface ChangeDialogProps extends FormDialogProps {
  /** None while the change has no bearing on access. */
  proposal: Proposal | undefined;
  check?: () => Promise<unknown>;
}

/** A form that shows what it would do to access before it can be sent. */
export function ChangeDialog({ proposal, check, isBlocked, children, ...dialog }: ChangeDialogProps) {
  const preview = usePreview(proposal, check);
  // A preview that fails by no fault of the change must not keep a steward from closing a leak.
  const isRefused = preview.error instanceof Problem && [400, 403, 404, 409].includes(preview.error.status);
  return (
    <FormDialog size="lg" isBlocked={isBlocked || preview.isFetching || isRefused} {...dialog}>
      {children}
      {proposal && (
        <Paper component="section" aria-label="Preview" withBorder={!preview.error} p={preview.error ? 0 : "md"}>
          <Impacts preview={preview} />
        </Paper>
      )}
    </FormDialog>
  );
}
