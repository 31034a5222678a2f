import { Stack, Tabs } from "@mantine/core";
import type { ReactNode } from "react";

interface TabbedProps {
  tabs: { value: string; label: ReactNode }[];
  open: string;
  onChange: (tab: string) => void;
  /** The open tab's content. */
  children: ReactNode;
}

export function Tabbed({ tabs, open, onChange, children }: TabbedProps) {
  return (
    <Tabs value={open} onChange={(tab) => tab && onChange(tab)}>
      <Tabs.List>
        {tabs.map(({ value, label }) => (
          <Tabs.Tab key={value} value={value}>
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel key={open} value={open} pt="md">
        <Stack>{children}</Stack>
      </Tabs.Panel>
    </Tabs>
  );
}
