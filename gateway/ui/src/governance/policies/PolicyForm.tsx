import { SimpleGrid, Stack, Text, TextInput } from "@mantine/core";

import { NAME_FIELD } from "../../parts/FormDialog";
import { Card } from "../../parts/Page";
import { PartiesPicker } from "../pickers";
import type { FieldsProps } from "./draft";
import { MomentInput } from "./MomentInput";
import { RuleFields, TrustField } from "./RuleFields";
import { TargetFields } from "./TargetFields";

export function PolicyForm({ isNew, ...fields }: FieldsProps & { isNew: boolean }) {
  const { draft, change } = fields;
  return (
    <Stack>
      <Card title="What it does">
        <Stack gap="sm">
          {isNew && (
            <TextInput
              label="Name"
              placeholder="hash-personal"
              {...NAME_FIELD}
              value={draft.name}
              onChange={({ target }) => change({ name: target.value })}
            />
          )}
          <RuleFields {...fields} />
        </Stack>
      </Card>
      <Card title="For whom">
        <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
          <PartiesPicker label="Applies to" everyone value={draft.to} onChange={(to) => change({ to })} />
          <PartiesPicker label="Except" value={draft.except} onChange={(except) => change({ except })} />
        </SimpleGrid>
      </Card>
      <Card title="On what">
        <TargetFields {...fields} />
        <TrustField {...fields} />
      </Card>
      <Card title="When">
        <Text c="dimmed" mb="sm">
          Without dates it always holds. Times are in UTC, and the end is exclusive.
        </Text>
        <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
          <MomentInput label="Valid from" value={draft.validFrom} onChange={(validFrom) => change({ validFrom })} />
          <MomentInput label="Valid until" value={draft.validUntil} onChange={(validUntil) => change({ validUntil })} />
        </SimpleGrid>
      </Card>
    </Stack>
  );
}
