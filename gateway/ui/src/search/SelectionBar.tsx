import { Anchor, Button, Checkbox, Group, Menu, Text } from "@mantine/core";
import { ChevronDown } from "lucide-react";
import { Fragment, lazy, Suspense, useRef, useState } from "react";

import { counted, number } from "../parts/words";
import { LARGEST_BATCH, MENU, type Operation } from "./batch/operations";
import classes from "./Search.module.css";
import type { Found } from "./useSearch";
import type { Selection, Target } from "./useSelection";

const BatchDialog = lazy(async () => ({ default: (await import("./batch/BatchDialog")).BatchDialog }));

/** The head of the list: how many there are, how many are selected, and what can be done with those. */
export function SelectionBar({ found, selection }: { found: Found; selection: Selection }) {
  const { target, hasEveryLoaded } = selection;
  const [batch, setBatch] = useState<{ operation: Operation; target: Target }>();
  const box = useRef<HTMLInputElement>(null);
  const close = (hasChanged: boolean) => {
    setBatch(undefined);
    if (hasChanged) selection.clear();
    box.current?.focus({ preventScroll: true });
  };
  const hasSome = target.count > 0;
  const selected = "ids" in target ? `${number(target.count)} of ${number(found.total)}` : `All ${number(found.total)}`;
  // A batch reads no word as a typo, so it would not find what a corrected search shows.
  const hasOthers = hasSome && target.count < found.total && !found.corrected;
  return (
    <div className={classes.bar}>
      <Checkbox
        ref={box}
        size="xs"
        aria-label={`Select the ${number(found.items.length)} listed`}
        checked={hasSome && hasEveryLoaded}
        indeterminate={hasSome && !hasEveryLoaded}
        onChange={hasSome ? selection.clear : selection.selectLoaded}
      />
      <Group gap="0 12px" flex={1}>
        <Text fw={600} role="status">
          {hasSome ? `${selected} selected` : counted(found.total, "dataset")}
        </Text>
        {hasOthers && found.total <= LARGEST_BATCH && (
          <Anchor component="button" onClick={selection.selectAll}>
            Select all {number(found.total)} that match
          </Anchor>
        )}
        {hasOthers && found.total > LARGEST_BATCH && (
          <Text c="dimmed">Narrow the search to {number(LARGEST_BATCH)} to select all that match.</Text>
        )}
      </Group>
      {hasSome && (
        <Menu position="bottom-end" shadow="md" returnFocus={!batch} withInitialFocusPlaceholder={false}>
          <Menu.Target>
            <Button variant="default" size="xs" rightSection={<ChevronDown size={14} aria-hidden />}>
              Change
            </Button>
          </Menu.Target>
          <Menu.Dropdown>
            {MENU.map((operations, index) => (
              <Fragment key={index}>
                {index > 0 && <Menu.Divider />}
                {operations.map((operation) => (
                  <Menu.Item key={operation} onClick={() => setBatch({ operation, target })}>
                    {operation}
                  </Menu.Item>
                ))}
              </Fragment>
            ))}
          </Menu.Dropdown>
        </Menu>
      )}
      <Suspense>{batch && <BatchDialog {...batch} onClose={close} />}</Suspense>
    </div>
  );
}
