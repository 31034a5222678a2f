import { Button, Group, Modal, Text } from "@mantine/core";
import { useEffect } from "react";
import { useBlocker } from "react-router";

/** The state of a navigation that follows a save or a deletion, and so needs no question. */
export const SETTLED = "settled";

/** While it is mounted, asks before the page is left. */
export function LeaveGuard({ what }: { what: string }) {
  const blocker = useBlocker(({ currentLocation, nextLocation, historyAction }) => {
    // A choice that is kept in the address does not leave the page.
    if (historyAction === "REPLACE" && nextLocation.pathname === currentLocation.pathname) return false;
    return historyAction === "POP" || nextLocation.state !== SETTLED;
  });
  useEffect(() => {
    const ask = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, []);
  if (blocker.state !== "blocked") return null;
  return (
    <Modal opened title="Leave without saving?" onClose={blocker.reset} zIndex={250}>
      <Text>Your changes to this {what} have not been saved.</Text>
      <Group justify="flex-end" gap="xs" mt="md">
        <Button variant="default" onClick={blocker.reset} data-autofocus>
          Keep editing
        </Button>
        <Button color="red" onClick={blocker.proceed}>
          Discard the changes
        </Button>
      </Group>
    </Modal>
  );
}
