// An administrator's way to see what another user would.
import { Button, Group, Modal, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { UserRound } from "lucide-react";

import { UserPicker } from "../../governance/pickers";

interface RunAsProps {
  user: string | null;
  onChange: (user: string | null) => void;
}

export function RunAs({ user, onChange }: RunAsProps) {
  const [isOpen, { open, close }] = useDisclosure();
  const choose = (chosen: string | null) => {
    onChange(chosen);
    close();
  };
  return (
    <>
      <Button size="xs" variant="default" leftSection={<UserRound size={14} aria-hidden />} onClick={open}>
        Run as
      </Button>
      <Modal opened={isOpen} onClose={close} title="Run as another user" size="sm">
        <UserPicker
          label="User"
          description="Queries get this user's rights, filters and masks. Their receipts name you both."
          placeholder="Yourself"
          value={user}
          onChange={choose}
        />
      </Modal>
    </>
  );
}

/** Also says so if the results on the page are still another user's. */
export function RunningAs({ user, ranAs, onChange }: RunAsProps & { ranAs: string | null }) {
  if (!user && !ranAs) return null;
  return (
    <Group
      role="status"
      gap="xs"
      px="sm"
      py={6}
      wrap="nowrap"
      bg="var(--mantine-color-yellow-light)"
      c="var(--mantine-color-yellow-light-color)"
    >
      <UserRound size={15} aria-hidden style={{ flex: "none" }} />
      <Text flex={1} style={{ overflowWrap: "anywhere" }}>
        Queries run as <b>{user ?? "you"}</b>.{ranAs !== user && ` The results below were run as ${ranAs ?? "you"}.`}
      </Text>
      {user && (
        <Button size="compact-xs" variant="default" onClick={() => onChange(null)}>
          Run as myself
        </Button>
      )}
    </Group>
  );
}
