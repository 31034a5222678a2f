import { SimpleGrid, Stack, Text, UnstyledButton } from "@mantine/core";

import classes from "./Workbench.module.css";

interface Suggestion {
  name: string;
  description?: string | null;
  take: () => void;
}

interface SuggestionsProps {
  title: string;
  hint: string;
  suggestions: Suggestion[];
}

/** Queries to begin with, in the place of results. */
export function Suggestions({ title, hint, suggestions }: SuggestionsProps) {
  return (
    <Stack gap={4} p="md" w="100%" maw={760} mx="auto" style={{ overflowY: "auto" }}>
      <Text fw={650} size="md" ta="center">
        {title}
      </Text>
      <Text c="dimmed" ta="center" mb="sm">
        {hint}
      </Text>
      <SimpleGrid cols={{ base: 1, sm: Math.min(suggestions.length, 2) }} spacing="sm">
        {suggestions.map(({ name, description, take }) => (
          <UnstyledButton key={name} className={classes.choice} data-card onClick={take}>
            <Text span fw={600} c="var(--mantine-primary-color-light-color)">
              {name}
            </Text>
            <Text span c="dimmed" size="xs" lineClamp={2}>
              {description}
            </Text>
          </UnstyledButton>
        ))}
      </SimpleGrid>
    </Stack>
  );
}
