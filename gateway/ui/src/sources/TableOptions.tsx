import { Button, Group, NativeSelect, Paper, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";

import { RemoveRow } from "../parts/RemoveRow";
import type { Option } from "./connectors";
import type { TableOption } from "./draft";
import { OptionInput } from "./inputs";

interface TableOptionsProps {
  options: Option[];
  entries: TableOption[];
  onChange: (entries: TableOption[]) => void;
}

/** The `PATTERN.option` settings. */
export function TableOptions({ options, entries, onChange }: TableOptionsProps) {
  const add = () => onChange([...entries, { pattern: "", key: options[0]?.key ?? "", value: "" }]);
  return (
    <Paper withBorder p="sm" bg="var(--vlake-ground)">
      <Stack gap="xs">
        <Group justify="space-between" gap="xs">
          <div>
            <Text fw={500}>For some tables only</Text>
            <Text c="dimmed" size="xs">
              A pattern is a table, a file or schema.table, with * and ?. Of two that match, the longer wins.
            </Text>
          </div>
          <Button variant="default" size="xs" leftSection={<Plus size={14} aria-hidden />} onClick={add}>
            Add a pattern
          </Button>
        </Group>
        {entries.map((entry, at) => {
          const change = (part: Partial<TableOption>) => onChange(entries.with(at, { ...entry, ...part }));
          const option = options.find(({ key }) => key === entry.key) ?? { key: entry.key, isByTable: true };
          return (
            <Group key={at} role="group" aria-label={`Pattern ${at + 1}`} gap="xs" align="flex-start" wrap="nowrap">
              <SimpleGrid cols={{ base: 1, sm: 3 }} spacing="xs" verticalSpacing={4} flex={1}>
                <TextInput
                  aria-label="Tables"
                  placeholder="Such as us_*"
                  required={entry.value !== ""}
                  spellCheck={false}
                  value={entry.pattern}
                  onChange={(event) => change({ pattern: event.currentTarget.value })}
                />
                <NativeSelect
                  aria-label="Option"
                  data={options.map(({ key }) => key)}
                  value={entry.key}
                  onChange={(event) => change({ key: event.currentTarget.value, value: "" })}
                />
                <OptionInput
                  aria-label="Value"
                  option={option}
                  value={entry.value}
                  onChange={(value) => change({ value })}
                />
              </SimpleGrid>
              <RemoveRow size={36} what={`pattern ${at + 1}`} onClick={() => onChange(entries.toSpliced(at, 1))} />
            </Group>
          );
        })}
      </Stack>
    </Paper>
  );
}
