import { Button, Group, Input, Stack, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { useState } from "react";

import { api, body } from "../../api/client";
import { useUsers } from "../../api/lists";
import { FormDialog } from "../../parts/FormDialog";
import { done } from "../../parts/labels";
import { RemoveRow } from "../../parts/RemoveRow";
import { NamesInput } from "../pickers";
import { expiry, LifetimeField, USUAL_LIFETIME } from "./tokenParts";
import { changeUser, groupsOf, type User } from "./user";

type Pair = [name: string, value: string];

interface UserDialogProps {
  /** None to add one. */
  user?: User;
  onAdded?: (user: User) => void;
  onClose: () => void;
}

export function UserDialog({ user, onAdded, onClose }: UserDialogProps) {
  const known = [...new Set(useUsers().data?.flatMap(groupsOf))].sort();
  const [name, setName] = useState(user?.name ?? "");
  const [first] = useState({ groups: user?.groups ?? [], pairs: Object.entries(user?.attributes ?? {}) });
  const [groups, setGroups] = useState(first.groups);
  const [pairs, setPairs] = useState<Pair[]>(first.pairs);
  const [lifetime, setLifetime] = useState(USUAL_LIFETIME);

  async function save() {
    const filled = pairs.filter((pair) => pair.some(Boolean));
    const twice = filled.find(([key], index) => filled.findIndex(([other]) => other === key) < index);
    if (twice) throw new Error(`the attribute "${twice[0]}" is given twice`);
    const attributes = Object.fromEntries(filled);
    if (!user)
      return onAdded?.(await body(api.POST("/v1/users", { body: { name, groups, attributes, ...expiry(lifetime) } })));
    // What was not touched is not sent, so that another administrator's change to it stays.
    await changeUser(name, {
      groups: groups === first.groups ? undefined : groups,
      attributes: pairs === first.pairs ? undefined : attributes,
    });
    done(`Saved ${name}`);
  }

  return (
    <FormDialog
      title={user ? `Edit ${name}` : "Add a user"}
      verb={user ? "Save" : "Add the user"}
      act={save}
      onClose={onClose}
    >
      {!user && (
        <TextInput
          label="Name"
          required
          data-autofocus
          autoComplete="off"
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
      )}
      <NamesInput
        label="Groups"
        description="Choose one, or type a new one. Members of admins pass every rule."
        data={known}
        value={groups}
        onChange={setGroups}
      />
      <AttributeFields pairs={pairs} onChange={setPairs} />
      {!user && <LifetimeField value={lifetime} onChange={setLifetime} />}
    </FormDialog>
  );
}

function AttributeFields({ pairs, onChange }: { pairs: Pair[]; onChange: (pairs: Pair[]) => void }) {
  return (
    <Stack role="group" aria-label="Attributes" gap={6} align="flex-start">
      <div>
        <Input.Label labelElement="div">Attributes</Input.Label>
        <Input.Description>Filters and masks read them with user_attribute('name').</Input.Description>
      </div>
      {pairs.map(([name, value], index) => (
        <Group key={index} gap={6} wrap="nowrap" w="100%">
          <TextInput
            aria-label={`Name of attribute ${index + 1}`}
            placeholder="region"
            required={!!value}
            flex={1}
            value={name}
            onChange={({ target }) => onChange(pairs.with(index, [target.value, value]))}
          />
          <TextInput
            aria-label={`Value of attribute ${index + 1}`}
            placeholder="north"
            flex={1}
            value={value}
            onChange={({ target }) => onChange(pairs.with(index, [name, target.value]))}
          />
          <RemoveRow what={`attribute ${index + 1}`} onClick={() => onChange(pairs.toSpliced(index, 1))} />
        </Group>
      ))}
      <Button
        variant="default"
        size="xs"
        leftSection={<Plus size={14} aria-hidden />}
        onClick={() => onChange([...pairs, ["", ""]])}
      >
        Add an attribute
      </Button>
    </Stack>
  );
}
