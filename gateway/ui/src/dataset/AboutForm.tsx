import { Textarea, TextInput } from "@mantine/core";
import { useState } from "react";

import type { Schema } from "../api/types";
import { NamesInput, TagsPicker } from "../governance/pickers";
import { CurationForm } from "./CurationForm";

export function AboutForm({ dataset, onClose }: { dataset: Schema<"Dataset">; onClose: () => void }) {
  const [before] = useState({
    description: dataset.description ?? "",
    owner: dataset.owner ?? "",
    keywords: dataset.keywords,
    tags: dataset.tags.slice(1),
    security_class: dataset.security_class ?? "",
  });
  const [draft, setDraft] = useState(before);
  const edit = (change: Partial<typeof before>) => setDraft((draft) => ({ ...draft, ...change }));
  // Only what was edited is sent, so that somebody else's change to another field stays.
  const edited = (Object.keys(draft) as (keyof typeof draft)[])
    .filter((field) => JSON.stringify(draft[field]) !== JSON.stringify(before[field]))
    .map((field) => [field, draft[field]] as const)
    .map(([field, value]) => [field, typeof value === "string" ? value.trim() || null : value]);
  return (
    <CurationForm
      title={`Edit ${dataset.name}`}
      dataset={dataset}
      change={Object.fromEntries(edited)}
      onClose={onClose}
    >
      {dataset.actions.includes("modify") && (
        <>
          <Textarea
            label="Description"
            data-autofocus
            rows={4}
            resize="vertical"
            value={draft.description}
            onChange={(event) => edit({ description: event.currentTarget.value })}
          />
          <TextInput
            label="Owner"
            value={draft.owner}
            onChange={(event) => edit({ owner: event.currentTarget.value })}
          />
          <NamesInput
            label="Keywords"
            description="Press Enter after each."
            value={draft.keywords}
            onChange={(keywords) => edit({ keywords })}
          />
        </>
      )}
      <TagsPicker
        label="Tags"
        description="Policies on a tag apply from the next query."
        value={draft.tags}
        onChange={(tags) => edit({ tags })}
      />
      <TextInput
        label="Security class"
        placeholder="Such as internal"
        value={draft.security_class}
        onChange={(event) => edit({ security_class: event.currentTarget.value })}
      />
    </CurationForm>
  );
}
