import { Anchor, Group, Table, Text, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";

import { api, byName } from "../../api/client";
import type { Schema } from "../../api/types";
import { FormDialog, NAME_FIELD } from "../../parts/FormDialog";
import { done, TagBadges } from "../../parts/labels";
import { to } from "../../parts/links";
import { FormError } from "../../parts/states";
import { counted } from "../../parts/words";
import { TagPicker } from "../pickers";
import { RowButton } from "../RowButton";

/** By a name's state, or else by what linked it. */
const WAYS = new Map([
  ["ignored", "It means no concept"],
  ["unmatched", "It is like no concept"],
  ["dictionary", "By its label"],
  ["distance", "By a near spelling"],
  ["steward", "By a steward"],
]);

/** No meaning takes a steward's decision back. */
async function decide(name: string, meaning: Schema<"Meaning"> | undefined): Promise<void> {
  const at = byName(name);
  await (meaning ? api.PUT("/v1/signals/{name}", { ...at, body: meaning }) : api.DELETE("/v1/signals/{name}", at));
  const concept = meaning?.concept ?? meaning?.new_concept?.name;
  done(concept ? `Linked ${name} to ${concept}` : meaning ? `Ignored ${name}` : `Left ${name} to the matcher`);
}

export function SignalRow({ signal, mayDecide }: { signal: Schema<"SignalName">; mayDecide: boolean }) {
  const { name, state, concepts, suggestions, linked_by, datasets } = signal;
  const [dialog, setDialog] = useState<"link" | "coin">();
  const deciding = useMutation({ mutationFn: (meaning: Schema<"Meaning"> | undefined) => decide(name, meaning) });
  const button = { about: name, disabled: deciding.isPending };
  const close = () => setDialog(undefined);
  const way = WAYS.get(state) ?? WAYS.get(linked_by ?? "");
  return (
    <Table.Tr>
      <Table.Td ff="monospace" fz="xs" w="26%" style={{ overflowWrap: "anywhere" }}>
        {name}
      </Table.Td>
      <Table.Td w={120}>
        <Anchor component={Link} to={to.search({ signal: name })}>
          {counted(datasets, "dataset")}
        </Anchor>
      </Table.Td>
      <Table.Td>
        <Group gap={6}>
          {concepts.length > 0 && <TagBadges tags={concepts} />}
          {way && <Text c="dimmed">{way}</Text>}
          {state === "suggested" &&
            (mayDecide ? (
              suggestions.map((concept) => (
                <RowButton
                  key={concept}
                  {...button}
                  variant="light"
                  onClick={() => deciding.mutate({ concept })}
                >{`Link to ${concept}`}</RowButton>
              ))
            ) : (
              <Text>Perhaps {suggestions.join(" or ")}</Text>
            ))}
        </Group>
        <FormError error={deciding.error} />
      </Table.Td>
      <Table.Td w={mayDecide ? 250 : 0}>
        {mayDecide && (
          <Group gap={6} justify="flex-end" wrap="nowrap">
            <RowButton {...button} onClick={() => setDialog("link")}>
              Choose
            </RowButton>
            <RowButton {...button} onClick={() => setDialog("coin")}>
              New concept
            </RowButton>
            {linked_by === "steward" ? (
              <RowButton {...button} onClick={() => deciding.mutate(undefined)}>
                Undo
              </RowButton>
            ) : (
              <RowButton {...button} onClick={() => deciding.mutate({ ignore: true })}>
                Ignore
              </RowButton>
            )}
          </Group>
        )}
        {dialog === "link" && <LinkDialog name={name} onClose={close} />}
        {dialog === "coin" && <CoinDialog name={name} onClose={close} />}
      </Table.Td>
    </Table.Tr>
  );
}

interface DialogProps {
  name: string;
  onClose: () => void;
}

function LinkDialog({ name, onClose }: DialogProps) {
  const [concept, setConcept] = useState<string | null>(null);
  return (
    <FormDialog
      title={`What does ${name} mean?`}
      verb="Link"
      isBlocked={!concept}
      act={() => decide(name, { concept })}
      onClose={onClose}
    >
      <TagPicker label="Concept or tag" placeholder="Search by its label" value={concept} onChange={setConcept} />
    </FormDialog>
  );
}

function CoinDialog({ name, onClose }: DialogProps) {
  const [own, setOwn] = useState(() =>
    (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g) ?? []).join("-").toLowerCase().slice(0, NAME_FIELD.maxLength),
  );
  const [label, setLabel] = useState("");
  const [broader, setBroader] = useState<string | null>(null);
  return (
    <FormDialog
      title={`A new concept for ${name}`}
      verb="Add and link"
      act={() => decide(name, { new_concept: { name: own, label, broader } })}
      onClose={onClose}
    >
      <TextInput
        label="Name"
        description="It becomes one of the lake's own tags."
        data-autofocus
        {...NAME_FIELD}
        value={own}
        onChange={({ target }) => setOwn(target.value)}
      />
      <TextInput label="Label" value={label} onChange={({ target }) => setLabel(target.value)} />
      <TagPicker label="Broader concept or tag" placeholder="None" value={broader} onChange={setBroader} />
    </FormDialog>
  );
}
