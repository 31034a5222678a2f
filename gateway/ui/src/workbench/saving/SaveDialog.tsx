import { Alert, Button, Group, Modal, Stack, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";

import { Problem } from "../../api/problem";
import { done } from "../../parts/labels";
import { FormError } from "../../parts/states";

interface Heading {
  name: string;
  description: string;
}

interface SaveDialogProps {
  kind: "view" | "template";
  /** With a name, it is being edited, and keeps that name. */
  start: Heading;
  hint: string;
  /** Fails with `not_found` if the name is free. */
  get: (name: string) => Promise<unknown>;
  put: (heading: Heading) => Promise<unknown>;
  onSaved?: (name: string) => void;
  onClose: () => void;
  /** The other fields, given the gateway's refusal. */
  children: (error: unknown) => ReactNode;
}

function isAbsent(error: unknown): false {
  if (error instanceof Problem && error.code === "not_found") return false;
  throw error;
}

/** A PUT would replace whatever has the name, so a new one asks first. */
export function SaveDialog({ kind, start, hint, get, put, onSaved, onClose, children }: SaveDialogProps) {
  const [name, setName] = useState(start.name);
  const [description, setDescription] = useState(start.description);
  const [taken, setTaken] = useState<string>();
  const isNew = !start.name;
  const isTaken = taken === name;
  const saving = useMutation({
    async mutationFn(mayReplace: boolean) {
      if (!mayReplace && (await get(name).then(() => true, isAbsent))) return setTaken(name);
      await put({ name, description });
      done(`The ${kind} ${name} is saved.`);
      onSaved?.(name);
      onClose();
    },
  });
  return (
    <Modal
      opened
      title={isNew ? `New ${kind}` : `Edit ${name}`}
      size="xl"
      closeOnClickOutside={false}
      onClose={onClose}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isTaken) saving.mutate(!isNew);
        }}
      >
        <Stack gap="sm">
          {isNew && (
            <TextInput
              label="Name"
              description={hint}
              required
              data-autofocus
              pattern="[A-Za-z0-9][\w\-]{0,62}"
              title="Up to 63 letters, digits, _ and -, beginning with a letter or a digit"
              value={name}
              onChange={(event) => setName(event.currentTarget.value)}
            />
          )}
          <TextInput
            label="Description"
            value={description}
            onChange={(event) => setDescription(event.currentTarget.value)}
          />
          {children(saving.error)}
          <FormError error={saving.error} />
          {isTaken && (
            <Alert color="yellow" icon={<TriangleAlert size={18} />}>
              There is already a {kind} named {name}. Choose another name, or replace it for everyone who uses it.
            </Alert>
          )}
          <Group justify={isTaken ? "space-between" : "flex-end"} gap="xs">
            {isTaken && (
              <Button variant="light" color="red" loading={saving.isPending} onClick={() => saving.mutate(true)}>
                Replace it
              </Button>
            )}
            <Group gap="xs">
              <Button variant="default" onClick={onClose}>
                Cancel
              </Button>
              <Button type="submit" disabled={isTaken} loading={saving.isPending && !isTaken}>
                Save
              </Button>
            </Group>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
