import { Box, SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";

export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <SimpleGrid component="dl" cols={{ base: 1, xs: 3 }} m={0}>
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <Text component="dt" size="xs" c="dimmed" fw={600} mb={4}>
            {name}
          </Text>
          <Box component="dd" m={0} style={{ overflowWrap: "anywhere" }}>
            {value || <Text c="dimmed">None</Text>}
          </Box>
        </div>
      ))}
    </SimpleGrid>
  );
}
