import { Checkbox, SimpleGrid, TextInput } from "@mantine/core";

import { NamesInput, PartiesPicker, TagsPicker } from "../../governance/pickers";
import { ACTIONS } from "../../parts/access";
import type { Operation } from "./operations";
import { type Draft, PLANS } from "./plans";

interface FieldsProps {
  operation: Operation;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

export function Fields({ operation, draft, onChange }: FieldsProps) {
  const names = { value: draft.names, onChange: (own: string[]) => onChange({ ...draft, names: own }) };
  const { field } = PLANS[operation];
  switch (field) {
    case "tags":
      return <TagsPicker label="Tags" {...names} />;
    case "keywords":
      return <NamesInput label="Keywords" description="Press Enter after each." data-autofocus {...names} />;
    case "owner":
    case "class":
      return (
        <TextInput
          label={field === "owner" ? "Owner" : "Security class"}
          description="Leave it empty to take it off."
          data-autofocus
          value={draft.name}
          onChange={(event) => onChange({ ...draft, name: event.currentTarget.value })}
        />
      );
    case "parties":
      return (
        <>
          <PartiesPicker label="Groups and users" everyone {...names} />
          <Checkbox.Group label="Actions" value={draft.actions} onChange={(actions) => onChange({ ...draft, actions })}>
            <SimpleGrid cols={{ base: 2, xs: 3 }} spacing="xs" mt={6}>
              {ACTIONS.map(({ value, label, means }) => (
                <Checkbox key={value} value={value} label={label} description={means} />
              ))}
            </SimpleGrid>
          </Checkbox.Group>
        </>
      );
    default:
      return null;
  }
}
