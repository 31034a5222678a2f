import { Group, SimpleGrid, Stack, Text, ThemeIcon } from "@mantine/core";
import { Check, X } from "lucide-react";

import type { Schema } from "../../api/types";
import { ACTIONS } from "../../parts/access";
import { Name } from "../../parts/Name";
import { Card } from "../../parts/Page";
import { Audience } from "./Audience";
import { Readers } from "./Readers";

export function Access({ dataset }: { dataset: Schema<"Dataset"> }) {
  const governs = dataset.actions.includes("govern");
  const masked = dataset.variables.filter((column) => column.masked).map(({ name }) => name);
  return (
    <Stack>
      <Card title="Your access">
        <Stack gap="sm">
          <SimpleGrid
            component="ul"
            cols={{ base: 1, xs: 3, lg: 5 }}
            spacing="sm"
            m={0}
            p={0}
            aria-label="Your actions"
          >
            {ACTIONS.map(({ value: name, means }) => {
              const may = dataset.actions.includes(name);
              const Icon = may ? Check : X;
              return (
                <Group key={name} component="li" gap="xs" wrap="nowrap">
                  <ThemeIcon variant="light" color={may ? "green" : "gray"} radius="xl">
                    <Icon size={15} role="img" aria-label={may ? "Allowed" : "Not allowed"} />
                  </ThemeIcon>
                  <div>
                    <Text fw={600} c={may ? undefined : "dimmed"}>
                      {name}
                    </Text>
                    <Text size="xs" c="dimmed">
                      {means}
                    </Text>
                  </div>
                </Group>
              );
            })}
          </SimpleGrid>
          {masked.length > 0 && (
            <Text>
              Masked for you: <Name>{masked.join(", ")}</Name>
            </Text>
          )}
          {!governs && (
            <Text c="dimmed">
              Policies may also filter your rows or hide columns. The dataset&apos;s stewards and administrators can see
              which do, and who else has access.
            </Text>
          )}
        </Stack>
      </Card>
      {governs && (
        <>
          <Audience dataset={dataset} />
          <Readers dataset={dataset} />
        </>
      )}
    </Stack>
  );
}
