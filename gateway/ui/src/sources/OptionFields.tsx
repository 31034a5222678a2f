import { Badge, Code, Group, SimpleGrid, Stack, Text, UnstyledButton } from "@mantine/core";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useState } from "react";

import { FilterBox } from "../parts/FilterBox";
import type { Connector } from "./connectors";
import { type Draft, withValue } from "./draft";
import { OptionInput, SecretInput } from "./inputs";
import { declaringOf, usualOptionsOf } from "./kinds";
import { TableOptions } from "./TableOptions";

interface OptionFieldsProps {
  connector: Connector;
  draft: Draft;
  onChange: (draft: Draft) => void;
  /** The names of the secrets that are stored. */
  secrets: string[];
}

/** A field for each option in the connector's schema. */
export function OptionFields({ connector, draft, onChange, secrets }: OptionFieldsProps) {
  const declaring = declaringOf(connector.scheme);
  const [isOpen, setIsOpen] = useState(draft.tables.length > 0 && !declaring);
  const [filter, setFilter] = useState("");
  const plain = (text: string) => text.toLowerCase().replaceAll("_", " ").trim();
  const shown = connector.options.filter((own) => plain(`${own.key} ${own.description ?? ""}`).includes(plain(filter)));
  const set = connector.options.filter(({ key }) => draft.values.get(key) || secrets.includes(key));
  const byTable = connector.options.filter((own) => own.isByTable);
  const fields = isOpen ? shown : connector.options.filter(({ key }) => usualOptionsOf(connector.scheme).includes(key));
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  return (
    <Stack>
      <Group justify="space-between" gap="xs" mih={30}>
        <Group gap={6} flex={1}>
          <UnstyledButton aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)} mr={4}>
            <Group gap={4} fw={600} fz="sm" wrap="nowrap">
              <Chevron size={16} aria-hidden />
              Options
            </Group>
          </UnstyledButton>
          {set.map(({ key }) => (
            <Badge key={key}>{key}</Badge>
          ))}
          {!isOpen && !set.length && !draft.tables.length && <Text c="dimmed">None is set</Text>}
        </Group>
        {isOpen && (
          <FilterBox
            size="xs"
            w={{ base: "100%", xs: 220 }}
            label="Filter the options"
            value={filter}
            onChange={setFilter}
            onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
          />
        )}
      </Group>
      {(isOpen || declaring) && byTable.length > 0 && (
        <TableOptions
          declaring={declaring}
          options={byTable}
          entries={draft.tables}
          onChange={(tables) => onChange({ ...draft, tables })}
        />
      )}
      {isOpen && !shown.length && <Text c="dimmed">No option has that in its name or description.</Text>}
      {fields.length > 0 && (
        <SimpleGrid cols={{ base: 1, sm: 2, lg: 3 }}>
          {fields.map((option) => {
            const { key, description = "" } = option;
            const value = draft.values.get(key);
            const field = {
              label: key,
              description: description.split("`").map((part, at) =>
                at % 2 ? (
                  <Code key={at} fz="inherit" p={0} bg="none">
                    {part}
                  </Code>
                ) : (
                  part
                ),
              ),
              onChange: (value: string | null) => onChange(withValue(draft, key, value)),
            };
            return option.writeOnly ? (
              <SecretInput
                key={key}
                {...field}
                isStored={secrets.includes(key)}
                value={value === undefined ? "" : value}
              />
            ) : (
              <OptionInput key={key} {...field} option={option} value={value ?? ""} />
            );
          })}
        </SimpleGrid>
      )}
    </Stack>
  );
}
