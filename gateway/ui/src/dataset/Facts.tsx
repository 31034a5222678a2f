import { Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";

export function Facts({ children }: { children: ReactNode }) {
  return (
    <Stack component="dl" gap="sm" m={0}>
      {children}
    </Stack>
  );
}

/** Without a value it is left out, unless it has words for having `none`. */
export function Fact({ name, none, children }: { name: string; none?: string; children: ReactNode }) {
  if (!children && !none) return null;
  return (
    <div>
      <Text component="dt" size="xs" c="dimmed" fw={600} mb={2}>
        {name}
      </Text>
      <Text
        component="dd"
        c={children ? undefined : "dimmed"}
        style={{ overflowWrap: "anywhere", whiteSpace: "pre-wrap" }}
      >
        {children || none}
      </Text>
    </div>
  );
}
