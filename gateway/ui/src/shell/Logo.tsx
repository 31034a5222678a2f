import { Group, Text } from "@mantine/core";

export function Logo() {
  return (
    <Group gap={10} wrap="nowrap">
      <img src={`${import.meta.env.BASE_URL}logo.svg`} alt="" width={28} height={28} />
      <Text component="span" size="lg" fw={700} c="var(--mantine-color-text)">
        vlake
      </Text>
    </Group>
  );
}
