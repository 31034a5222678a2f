import type { ReactNode } from "react";

import { curate } from "../api/datasets";
import type { Schema } from "../api/types";
import { FormDialog } from "../parts/FormDialog";
import { done } from "../parts/labels";

/** Whether the caller may set tags and a class. The gateway keeps those that policies select on for stewards. */
export const mayLabel = ({ actions }: Schema<"Dataset">): boolean =>
  actions.includes("modify") || actions.includes("govern");

interface CurationFormProps {
  title: string;
  dataset: Schema<"Dataset">;
  /** What saving would send. */
  change: Schema<"Curation">;
  onClose: () => void;
  children: ReactNode;
}

/** A dialog that changes what is said of a dataset. It is open while it is mounted. */
export function CurationForm({ title, dataset: { id, name }, change, onClose, children }: CurationFormProps) {
  async function save() {
    if (!Object.keys(change).length) return;
    const { data } = await curate(id, change);
    done(data ? `Saved ${name}` : `Saved ${name}, which a policy now hides from you`);
  }
  return (
    <FormDialog title={title} verb="Save" act={save} onClose={onClose}>
      {children}
    </FormDialog>
  );
}
