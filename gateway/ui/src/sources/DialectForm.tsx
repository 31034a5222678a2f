import { Anchor, Badge, Button, Code, Group, MultiSelect, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link } from "react-router";

import { cache } from "../api/cache";
import type { Schema } from "../api/types";
import { done } from "../parts/labels";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { FormError } from "../parts/states";
import { useMe } from "../session/me";
import { type Aspect, ASPECTS, type Dialect } from "./aspects";
import { changesOf, correct, type Correction, correctionOf, ownPattern, TEXT_COLUMNS } from "./correction";
import { HarvestProgress } from "./HarvestProgress";
import { columnName, itemsOf, matches, namesOf, type Override, overrideOf } from "./patterns";
import { isGoverned, type Source } from "./source";
import classes from "./sources.module.css";

interface DialectFormProps {
  dataset: Schema<"Dataset">;
  source: Source;
  onCorrected: () => void;
}

export function DialectForm({ dataset, source, onCorrected }: DialectFormProps) {
  const dialect = dataset.dialect as Dialect | null | undefined;
  const governed = isGoverned(source) ? source : undefined;
  const editable = useMe().admin ? governed : undefined;
  // Whoever is not told the source's options is shown only what the catalog keeps.
  const aspects = ASPECTS.filter((own) => (dialect || !own.isCsvOnly) && (governed || (dialect && own.found)));
  const keys = aspects.map(({ key }) => key);
  const [typed, setTyped] = useState<Correction>();
  const draft = typed ?? (editable && correctionOf(dataset, editable, keys));
  const detection = { values: Object.fromEntries(keys.map((key) => [key, ""])), textColumns: [] };
  const saving = useMutation({
    mutationFn: async (wanted: Correction) => {
      await correct(dataset, wanted);
      // The form goes back to what is stored, so this waits for the refetch that would otherwise follow it.
      await cache.invalidateQueries();
    },
    meta: { readOnly: true },
    onSuccess: () => {
      setTyped(undefined);
      onCorrected();
      done("The file has been read again");
    },
  });
  const differs = (wanted: Correction) => !!editable && changesOf(dataset, editable, wanted).size > 0;
  const save = (wanted: Correction) => differs(wanted) && saving.mutate(wanted);

  const options = source.options ?? {};
  const pattern = ownPattern(dataset);
  const origin = (override?: Override) => override && <Origin override={override} own={pattern} source={source.name} />;
  const columns = dataset.variables.map(({ name }) => name);
  const entries = itemsOf(options[TEXT_COLUMNS]);
  const asText = columns.filter((name) => entries.some((entry) => matches(entry, columnName(dataset, name))));
  return (
    <Card
      title="How it is read"
      actions={governed && <Text c="dimmed">As detected, where it is not marked</Text>}
      flush
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (draft && !saving.isPending) save(draft);
        }}
      >
        {aspects.map((aspect) => {
          const override = overrideFor(options, dataset, aspect.key);
          const value = (dialect && aspect.found?.(dialect)) ?? override?.value;
          const says = value === undefined ? aspect.otherwise : aspect.say(value);
          return (
            <Line key={aspect.key} label={aspect.label} says={says} origin={origin(override)}>
              {draft && (
                <AspectInput
                  aspect={aspect}
                  value={draft.values[aspect.key] ?? ""}
                  onChange={(value) => setTyped({ ...draft, values: { ...draft.values, [aspect.key]: value } })}
                />
              )}
            </Line>
          );
        })}
        {governed && (
          <Line
            label="Columns kept as text"
            says={asText.join(", ") || "None"}
            origin={asText.length > 0 && <Badge>Corrected</Badge>}
          >
            {draft && (
              <MultiSelect
                aria-label="Columns kept as text"
                size="xs"
                searchable
                limit={100}
                placeholder="Choose columns"
                data={columns}
                value={draft.textColumns}
                onChange={(textColumns) => setTyped({ ...draft, textColumns })}
              />
            )}
          </Line>
        )}
        {draft && (
          <Stack p="md" gap="sm">
            <FormError error={saving.error} />
            {saving.isPending && <HarvestProgress source={source.name} askedAt={saving.submittedAt} />}
            <Group justify="space-between" gap="sm">
              <Text c="dimmed" size="xs" flex="1 1 100%" style={{ overflowWrap: "anywhere" }}>
                A correction is kept in the source&apos;s options for <Code>{pattern}</Code>
                {pattern.includes("?") && ", where ? stands for any one character"}, and harvests the source again. Tags
                and policies do not follow a column whose name it changes.
              </Text>
              <Group gap="xs" ml="auto">
                <Button
                  variant="default"
                  disabled={!differs(detection) || saving.isPending}
                  onClick={() => save(detection)}
                >
                  Remove the corrections
                </Button>
                <Button type="submit" variant="light" disabled={!differs(draft)} loading={saving.isPending}>
                  Apply
                </Button>
              </Group>
            </Group>
          </Stack>
        )}
      </form>
    </Card>
  );
}

/** `header` counts only where no `header_rows` is set. */
function overrideFor(options: Record<string, string>, dataset: Schema<"Dataset">, key: string): Override | undefined {
  const flag = key === "header_rows" ? overrideOf(options, namesOf(dataset), "header") : undefined;
  return overrideOf(options, namesOf(dataset), key) ?? (flag && { ...flag, value: flag.value === "true" ? "1" : "0" });
}

function Line({
  label,
  says,
  origin,
  children,
}: {
  label: string;
  says: string;
  origin?: ReactNode;
  children: ReactNode;
}) {
  return (
    <div role="group" aria-label={label} className={classes.aspect}>
      <Text c="dimmed">{label}</Text>
      <Group gap="xs" style={{ rowGap: 2 }}>
        <Text style={{ overflowWrap: "anywhere" }}>{says}</Text>
        {origin}
      </Group>
      {children}
    </div>
  );
}

function Origin({ override, own, source }: { override: Override; own: string; source: string }) {
  if (override.pattern === own) return <Badge>Corrected</Badge>;
  return (
    <Anchor component={Link} to={to.source(source)} size="xs" underline="always">
      Set for {override.pattern || "the whole source"}
    </Anchor>
  );
}

function AspectInput({
  aspect,
  value,
  onChange,
}: {
  aspect: Aspect;
  value: string;
  onChange: (value: string) => void;
}) {
  const shared = {
    "aria-label": aspect.label,
    size: "xs",
    value,
    onChange: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  if (!aspect.choices) return <TextInput {...shared} placeholder={aspect.example} autoComplete="off" />;
  const choices = [...new Set(["", ...aspect.choices, value])];
  return (
    <NativeSelect
      {...shared}
      data={choices.map((own) => ({ value: own, label: own ? aspect.say(own) : "No correction" }))}
    />
  );
}
