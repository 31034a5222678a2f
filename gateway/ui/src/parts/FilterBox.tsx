import { TextInput, type TextInputProps } from "@mantine/core";
import { Search } from "lucide-react";

interface FilterBoxProps extends Omit<TextInputProps, "onChange"> {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

/** A field whose words narrow a list. */
export function FilterBox({ label, onChange, ...props }: FilterBoxProps) {
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={14} aria-hidden />}
      onChange={(event) => onChange(event.currentTarget.value)}
      {...props}
    />
  );
}
