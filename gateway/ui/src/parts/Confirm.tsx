import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { FormError } from "./states";

interface ConfirmProps {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  act: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before something that cannot be undone. It is open while it is mounted, and stays open if the act fails. */
export function Confirm({ title, verb, act, onClose, children }: ConfirmProps) {
  const acting = useMutation({ mutationFn: act, onSuccess: onClose });
  return (
    <Modal opened title={title} onClose={onClose}>
      <Stack>
        <Text component="div">{children}</Text>
        <FormError error={acting.error} />
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={onClose} data-autofocus>
            Cancel
          </Button>
          <Button color="red" loading={acting.isPending} onClick={() => acting.mutate()}>
            {verb}
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
