import { Button, Group, Modal, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { FormError } from "../parts/states";

export interface FormDialogProps {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  act: () => Promise<unknown>;
  onClose: () => void;
  size?: string;
  isDestructive?: boolean;
  isBlocked?: boolean;
  children?: ReactNode;
}

/** A short form. It is open while it is mounted, and keeps what was typed if the act fails. */
export function FormDialog({ title, verb, act, onClose, size, isDestructive, isBlocked, children }: FormDialogProps) {
  const acting = useMutation({ mutationFn: act, onSuccess: onClose });
  return (
    <Modal opened title={title} size={size} onClose={onClose} closeOnClickOutside={false}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          acting.mutate();
        }}
      >
        <Stack>
          {children}
          <FormError error={acting.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button
              type="submit"
              color={isDestructive ? "red" : undefined}
              loading={acting.isPending}
              disabled={isBlocked}
            >
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
