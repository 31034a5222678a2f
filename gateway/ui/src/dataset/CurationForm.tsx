import { Button, Group, Modal, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { FormEvent, ReactNode } from "react";

import { api } from "../api/client";
import type { Schema } from "../api/types";
import { done } from "../parts/labels";
import { FormError } from "../parts/states";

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
  const saving = useMutation({
    mutationFn: () => api.PATCH("/v1/datasets/{dataset}", { params: { path: { dataset: id } }, body: change }),
    onSuccess: ({ data }) => {
      done(data ? `Saved ${name}` : `Saved ${name}, which a policy now hides from you`);
      onClose();
    },
  });
  const submit = (event: FormEvent) => {
    event.preventDefault();
    if (Object.keys(change).length) saving.mutate();
    else onClose();
  };
  return (
    <Modal opened title={title} onClose={onClose} closeOnClickOutside={false}>
      <form onSubmit={submit}>
        <Stack>
          {children}
          <FormError error={saving.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button type="submit" loading={saving.isPending}>
              Save
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
