import { TextInput } from "@mantine/core";
import { useState } from "react";

import { api, byName } from "../../api/client";
import { requireUnused } from "../../api/guards";
import { NAME_FIELD } from "../../parts/FormDialog";
import { done } from "../../parts/labels";
import { NamesInput, TagPicker } from "../pickers";
import { ChangeDialog } from "../preview/ChangeDialog";
import { type Tag, upwards } from "./tree";

interface TagDialogProps {
  tags: Tag[];
  /** Without a name, the beginning of a new one. */
  tag: Tag;
  onSaved: (name: string) => void;
  onClose: () => void;
}

export function TagDialog({ tags, tag, onSaved, onClose }: TagDialogProps) {
  const isNew = !tag.name;
  const [name, setName] = useState(tag.name);
  const [label, setLabel] = useState(tag.label ?? "");
  const [broader, setBroader] = useState(tag.broader ?? null);
  const [aliases, setAliases] = useState(tag.aliases ?? []);
  const above = upwards(tags);
  // Only a move bears on access, and nothing has a new tag yet.
  const isMoved = !isNew && broader !== (tag.broader ?? null);

  async function save() {
    const at = byName(name);
    if (isNew) await requireUnused("tag or an alias", name, api.GET("/v1/tags/{name}", at));
    await api.PUT("/v1/tags/{name}", { ...at, body: { label, broader, aliases } });
    done(`Saved the tag ${name}`);
    onSaved(name);
  }

  return (
    <ChangeDialog
      title={isNew ? "New tag" : `Edit ${name}`}
      verb={isNew ? "Add the tag" : "Save"}
      proposal={isMoved ? { tags: { [name]: { ...tag, broader } } } : undefined}
      act={save}
      onClose={onClose}
    >
      {isNew && (
        <TextInput
          label="Name"
          data-autofocus
          {...NAME_FIELD}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
      )}
      <TextInput
        label="Label"
        description="What it means, in a few words."
        value={label}
        onChange={({ target }) => setLabel(target.value)}
      />
      <TagPicker
        label="Broader tag"
        description="A policy on that tag covers this one."
        placeholder="None"
        isOffered={(other) => isNew || !above(other).includes(name)}
        value={broader}
        onChange={setBroader}
      />
      <NamesInput
        label="Aliases"
        description="Other names for it. A column that has one is suggested for the tag."
        value={aliases}
        onChange={setAliases}
      />
    </ChangeDialog>
  );
}
