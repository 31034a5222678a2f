import { Alert, Button, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";

import { isThere } from "../../api/guards";
import { FormFrame, NAME_FIELD } from "../../parts/FormDialog";
import { done } from "../../parts/labels";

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

/** A PUT would replace whatever has the name, so a new one asks first. */
export function SaveDialog({ kind, start, hint, get, put, onSaved, onClose, children }: SaveDialogProps) {
  const [name, setName] = useState(start.name);
  const [description, setDescription] = useState(start.description);
  const [taken, setTaken] = useState<string>();
  const isNew = !start.name;
  const isTaken = taken === name;
  const saving = useMutation({
    async mutationFn(mayReplace: boolean) {
      if (!mayReplace && (await isThere(get(name)))) return setTaken(name);
      await put({ name, description });
      done(`Saved the ${kind} ${name}`);
      onSaved?.(name);
      onClose();
    },
  });
  const replace = isTaken && (
    <Button variant="light" color="red" loading={saving.isPending} onClick={() => saving.mutate(true)}>
      Replace it
    </Button>
  );
  return (
    <FormFrame
      title={isNew ? `New ${kind}` : `Edit ${name}`}
      verb="Save"
      size="xl"
      onSubmit={() => saving.mutate(!isNew)}
      isPending={saving.isPending && !isTaken}
      isBlocked={isTaken}
      error={saving.error}
      otherwise={replace}
      onClose={onClose}
    >
      {isNew && (
        <TextInput
          label="Name"
          description={hint}
          data-autofocus
          {...NAME_FIELD}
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
      {isTaken && (
        <Alert color="yellow" icon={<TriangleAlert size={18} />}>
          There is already a {kind} named {name}. Choose another name, or replace it for everyone who uses it.
        </Alert>
      )}
    </FormFrame>
  );
}
