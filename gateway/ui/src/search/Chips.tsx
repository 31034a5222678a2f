import { Button, Group } from "@mantine/core";
import { X } from "lucide-react";

import { type Change, type Conditions, described, NONE } from "./conditions";

/** The conditions other than the words, which are in the box. */
export function Chips({ conditions, change }: { conditions: Conditions; change: Change }) {
  const chips = described({ ...conditions, q: "" });
  if (chips.length === 0) return null;
  return (
    <Group gap={6} role="group" aria-label="Chosen filters">
      {chips.map(({ text, removal }) => (
        <Button
          key={text}
          variant="light"
          size="compact-sm"
          fz="xs"
          maw="100%"
          aria-label={`Remove ${text}`}
          rightSection={<X size={13} aria-hidden />}
          onClick={() => change(removal)}
        >
          {text}
        </Button>
      ))}
      <Button variant="subtle" size="compact-sm" fz="xs" onClick={() => change({ ...NONE, q: conditions.q })}>
        Clear filters
      </Button>
    </Group>
  );
}
