import { Avatar, Group, Menu, Text, UnstyledButton, useMantineColorScheme } from "@mantine/core";
import { Check, ChevronsUpDown, LogOut, Monitor, Moon, Sun } from "lucide-react";

import { signOut } from "../session/credentials";
import { useMe } from "../session/me";

const SCHEMES = [
  { value: "light", label: "Light", icon: Sun },
  { value: "dark", label: "Dark", icon: Moon },
  { value: "auto", label: "As the system", icon: Monitor },
] as const;

export function AccountMenu() {
  const me = useMe();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  const rank = me.admin ? "Administrator" : me.steward ? "Steward" : me.groups.join(", ") || "In no group";
  return (
    <Menu position="top-start" width={200}>
      <Menu.Target>
        <UnstyledButton p={8} aria-label={`Account: ${me.name}`}>
          <Group gap={10} wrap="nowrap">
            <Avatar name={me.name} color="lake" size={30} />
            <div style={{ flex: 1, minWidth: 0 }}>
              <Text fw={600} truncate>
                {me.name}
              </Text>
              <Text c="dimmed" size="xs" truncate>
                {rank}
              </Text>
            </div>
            <ChevronsUpDown size={14} aria-hidden />
          </Group>
        </UnstyledButton>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Appearance</Menu.Label>
        {SCHEMES.map(({ value, label, icon: Icon }) => (
          <Menu.Item
            key={value}
            leftSection={<Icon size={15} />}
            rightSection={colorScheme === value && <Check size={14} aria-label="chosen" />}
            onClick={() => setColorScheme(value)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        <Menu.Item leftSection={<LogOut size={15} />} onClick={signOut}>
          Sign out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
