import {
  Checkbox,
  Code,
  Input,
  SegmentedControl,
  SimpleGrid,
  Stack,
  Text,
  Textarea,
  type TextareaProps,
} from "@mantine/core";

import { ACTIONS, EFFECTS } from "../../parts/access";
import { actionsOf, canHave, canTrust, type FieldsProps } from "./draft";
import { MASKS } from "./policy";

interface ChoiceProps {
  label: string;
  options: { value: string; label: string; hint: string }[];
  value: string;
  onChange: (value: string) => void;
}

function Choice({ label, options, value, onChange }: ChoiceProps) {
  return (
    <div>
      <Input.Label labelElement="div">{label}</Input.Label>
      <SegmentedControl
        aria-label={label}
        fullWidth
        data={options.map(({ value, label }) => ({ value, label }))}
        value={value}
        onChange={onChange}
      />
      <Text size="xs" c="dimmed" mt={6}>
        {options.find((own) => own.value === value)?.hint}
      </Text>
    </div>
  );
}

function Expression(props: TextareaProps) {
  return (
    <Textarea
      required
      rows={3}
      resize="vertical"
      spellCheck={false}
      styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)", fontVariantLigatures: "none" } }}
      inputWrapperOrder={["label", "input", "description"]}
      description={
        <>
          SQL over one row. It can use <Code>user_attribute('name')</Code>, <Code>current_user()</Code>,{" "}
          <Code>is_member('group')</Code>, and <Code>$value</Code> for the column that is masked or has the tag.
        </>
      }
      {...props}
    />
  );
}

/** What a policy does: its effect, and the fields which that effect has. */
export function RuleFields({ draft, change }: FieldsProps) {
  const sql = { value: "sql", label: "SQL", hint: "The expression's value, cast to the column's type." };
  return (
    <Stack gap="sm">
      <Choice
        label="Effect"
        options={EFFECTS}
        value={draft.effect}
        onChange={(effect) => change({ effect, actions: undefined })}
      />
      {draft.effect === "filter" ? (
        <Expression
          label="Rows"
          placeholder="region = user_attribute('region')"
          value={draft.rows}
          onChange={({ target }) => change({ rows: target.value })}
        />
      ) : draft.effect === "mask" ? (
        <>
          <Choice label="Mask" options={[...MASKS, sql]} value={draft.mask} onChange={(mask) => change({ mask })} />
          {draft.mask === "sql" && (
            <Expression
              label="Expression"
              placeholder="left($value, 1) || '…'"
              value={draft.maskSql}
              onChange={({ target }) => change({ maskSql: target.value })}
            />
          )}
        </>
      ) : (
        <Checkbox.Group label="Actions" value={actionsOf(draft)} onChange={(actions) => change({ actions })}>
          <SimpleGrid cols={{ base: 2, xs: 3 }} spacing="xs" mt={6}>
            {ACTIONS.map(({ value, label, means }) => (
              <Checkbox key={value} value={value} label={label} description={means} disabled={!canHave(draft, value)} />
            ))}
          </SimpleGrid>
        </Checkbox.Group>
      )}
    </Stack>
  );
}

export function TrustField({ draft, change }: FieldsProps) {
  if (!canTrust(draft)) return null;
  return (
    <Checkbox
      mt="md"
      label="Trust this view"
      description="For a view or a partition that you have checked. The filters, masks and denials of its base tables are then not carried to it."
      checked={draft.trustView}
      onChange={({ target }) => change({ trustView: target.checked })}
    />
  );
}
