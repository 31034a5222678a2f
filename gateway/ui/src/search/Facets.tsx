import { Stack } from "@mantine/core";

import { type Change, type Conditions, LABELS, type Parameter, valueName, valuesOf, without } from "./conditions";
import { Facet } from "./Facet";
import { Recorded } from "./Recorded";
import type { Found } from "./useSearch";

const FACETS: Parameter[] = ["source", "type", "tag", "owner", "content_type", "signal", "store"];

interface FacetsProps {
  facets: Found["facets"];
  conditions: Conditions;
  change: Change;
}

export function Facets({ facets, conditions, change }: FacetsProps) {
  const toggle = (name: Parameter, value: string) => {
    const chosen = valuesOf(conditions, name);
    // Only tags add up. Several concepts would ask for one signal that is all of them, which is not what was counted.
    const kept = name === "tag" ? chosen : [];
    change(chosen.includes(value) ? without(conditions, name, value) : { [name]: [...kept, value].join(",") });
  };
  return (
    <Stack gap="md">
      {FACETS.map((name) => (
        <Facet
          key={name}
          label={LABELS[name]}
          values={facets?.[name] ?? []}
          chosen={valuesOf(conditions, name)}
          nameOf={(value) => valueName(name, value)}
          titleOf={name === "content_type" ? (value) => value : undefined}
          toggle={(value) => toggle(name, value)}
        />
      ))}
      <Recorded values={facets?.recorded ?? []} conditions={conditions} change={change} />
    </Stack>
  );
}
