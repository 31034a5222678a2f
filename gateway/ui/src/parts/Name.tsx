import { Text } from "@mantine/core";
import type { ReactNode } from "react";

/** A column's name, with its spaces kept. */
export function Name({ children }: { children: ReactNode }) {
  return (
    <Text span ff="monospace" fz={13} fw={550} style={{ overflowWrap: "anywhere", whiteSpace: "pre-wrap" }}>
      {children}
    </Text>
  );
}
