import { Group, TextInput } from "@mantine/core";

interface MomentInputProps {
  label: string;
  /** In RFC 3339 and UTC, or empty. */
  value: string;
  onChange: (value: string) => void;
}

/** A day and a time in UTC. Fractions of a second stay until the time is changed. */
export function MomentInput({ label, value, onChange }: MomentInputProps) {
  const [day = "", time = "00:00:00Z"] = value.split("T");
  return (
    <Group gap={6} align="flex-end" wrap="nowrap">
      <TextInput
        type="date"
        label={label}
        max="9999-12-31"
        flex={1}
        value={day}
        onChange={({ target }) => onChange(target.value && `${target.value}T${time}`)}
      />
      <TextInput
        type="time"
        step="any"
        aria-label={`${label}: time in UTC`}
        disabled={!day}
        value={time.slice(0, 8).replace(/:00$/, "")}
        onChange={({ target }) => target.value && onChange(`${day}T${target.value.padEnd(8, ":00")}Z`)}
      />
    </Group>
  );
}
