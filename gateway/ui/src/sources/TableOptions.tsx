import { Button, Group, NativeSelect, Paper, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";

import { RemoveRow } from "../parts/RemoveRow";
import type { Option } from "./connectors";
import type { TableOption } from "./draft";
import { OptionInput } from "./inputs";

interface TableOptionsProps {
  /** How the rows declare tables, if they do that. */
  declaring?: string;
  options: Option[];
  entries: TableOption[];
  onChange: (entries: TableOption[]) => void;
}

const PATTERNS = {
  title: "For some tables only",
  help: "A pattern is a table, a file or schema.table, with * and ?. Of two that match, the longer wins.",
  add: "Add a pattern",
  row: "Pattern",
  name: "Tables",
  example: "Such as us_*",
};
const TABLES = {
  title: "Tables",
  add: "Add a table's option",
  row: "Table option",
  name: "Table",
  example: "Its name, such as orders",
};

/** The `PATTERN.option` settings. */
export function TableOptions({ declaring, options, entries, onChange }: TableOptionsProps) {
  const words = declaring ? { ...TABLES, help: declaring } : PATTERNS;
  const add = () => onChange([...entries, { pattern: "", key: options[0]?.key ?? "", value: "" }]);
  return (
    <Paper withBorder p="sm" bg="var(--vlake-ground)">
      <Stack gap="xs">
        <Group justify="space-between" gap="xs">
          <div>
            <Text fw={500}>{words.title}</Text>
            <Text c="dimmed" size="xs">
              {words.help}
            </Text>
          </div>
          <Button variant="default" size="xs" leftSection={<Plus size={14} aria-hidden />} onClick={add}>
            {words.add}
          </Button>
        </Group>
        {entries.map((entry, at) => {
          const change = (part: Partial<TableOption>) => onChange(entries.with(at, { ...entry, ...part }));
          const option: Option = options.find(({ key }) => key === entry.key) ?? { key: entry.key, isByTable: true };
          return (
            <Group
              key={at}
              role="group"
              aria-label={`${words.row} ${at + 1}`}
              gap="xs"
              align="flex-start"
              wrap="nowrap"
            >
              <SimpleGrid cols={{ base: 1, sm: 3 }} spacing="xs" verticalSpacing={4} flex={1}>
                <TextInput
                  aria-label={words.name}
                  placeholder={words.example}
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
                  key={entry.key}
                  aria-label="Value"
                  hint={declaring && option.description?.replaceAll("`", "")}
                  option={option}
                  value={entry.value}
                  onChange={(value) => change({ value })}
                />
              </SimpleGrid>
              <RemoveRow
                size={36}
                what={`${words.row.toLowerCase()} ${at + 1}`}
                onClick={() => onChange(entries.toSpliced(at, 1))}
              />
            </Group>
          );
        })}
      </Stack>
    </Paper>
  );
}
