import { Box, CloseButton, Stack, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import type { ReactNode } from "react";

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
      <TextInput
        m={8}
        size="xs"
        aria-label={label}
        placeholder={label}
        leftSection={<Search size={14} aria-hidden />}
        rightSection={value && <CloseButton size="sm" aria-label="Clear the search" onClick={() => onChange("")} />}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      />
      <Box flex="1 1 auto" mih={0} px={8} pb={8} pos="relative" style={{ overflowY: "auto" }}>
        {children}
      </Box>
    </Stack>
  );
}
