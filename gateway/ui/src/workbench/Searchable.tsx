import { Box, CloseButton, Stack } from "@mantine/core";
import type { ReactNode } from "react";

import { FilterBox } from "../parts/FilterBox";

interface SearchableProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  children: ReactNode;
}

/** A field above a list that scrolls in the height that is left. */
export function Searchable({ label, value, onChange, children }: SearchableProps) {
  return (
    <Stack h="100%" mih={0} gap={0}>
      <FilterBox
        type="text"
        m={8}
        size="xs"

        rightSection={value && <CloseButton size="sm" aria-label="Clear the search" onClick={() => onChange("")} />}
        {...{ label, value, onChange }}
      />
      <Box flex="1 1 auto" mih={0} px={8} pb={8} pos="relative" style={{ overflowY: "auto" }}>
        {children}
      </Box>
    </Stack>
  );
}
