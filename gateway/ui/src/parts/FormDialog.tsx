import { Button, Group, Modal, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { FormError } from "./states";

/** The props of a field for the name of a policy, a tag, a view or a template. */
export const NAME_FIELD = {
  required: true,
  maxLength: 63,
  pattern: "[A-Za-z0-9][A-Za-z0-9_\\-]*",
  title: "Letters, digits, _ and -, beginning with a letter or a digit",
  autoComplete: "off",
};

interface DialogProps {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  onClose: () => void;
  size?: string;
  isDestructive?: boolean;
  isBlocked?: boolean;
  children?: ReactNode;
}

/** Once something is typed in it, only its buttons close it: Escape is too often meant for a field's list. */
export function FormModal(props: Pick<DialogProps, "title" | "size" | "onClose" | "children">) {
  const [isTyped, setTyped] = useState(false);
  return (
    <Modal opened closeOnClickOutside={false} closeOnEscape={!isTyped} onInput={() => setTyped(true)} {...props} />
  );
}

interface FormFrameProps extends DialogProps {
  onSubmit: () => void;
  isPending: boolean;
  error: unknown;
  /** Another way on, at the far end of the buttons' row. */
  otherwise?: ReactNode;
}

/** The look of a `FormDialog`, for a form that does its own sending. */
export function FormFrame(props: FormFrameProps) {
  const { title, verb, onClose, size, isDestructive, isBlocked, onSubmit, isPending, error, otherwise } = props;
  return (
    <FormModal title={title} size={size} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isBlocked && !isPending) onSubmit();
        }}
      >
        <Stack>
          {props.children}
          <FormError error={error} />
          <Group gap="xs">
            {otherwise}
            <Button variant="default" ml="auto" onClick={onClose}>
              Cancel
            </Button>
            <Button type="submit" color={isDestructive ? "red" : undefined} loading={isPending} disabled={isBlocked}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </FormModal>
  );
}

export interface FormDialogProps extends DialogProps {
  act: () => Promise<unknown>;
}

/** A short form. It is open while it is mounted, and keeps what was typed if the act fails. */
export function FormDialog({ act, ...dialog }: FormDialogProps) {
  const { mutate, isPending, error } = useMutation({ mutationFn: act, onSuccess: dialog.onClose });
  return <FormFrame {...dialog} onSubmit={() => mutate()} isPending={isPending} error={error} />;
}
