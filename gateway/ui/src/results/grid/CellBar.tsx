import { Button, Code, Modal, Stack, Text } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy, Maximize2 } from "lucide-react";
import { useState } from "react";

import { counted, number } from "../../parts/words";
import type { Cell, Column } from "../answer";
import classes from "./Grid.module.css";
import { Value } from "./Row";

interface Chosen {
  row: number;
  column: Column;
  value: Cell;
}

export function useCellActions(cell?: Chosen) {
  const [isOpen, setOpen] = useState(false);
  const clipboard = useClipboard({ timeout: 1200 });
  return {
    isOpen,
    isCopied: clipboard.copied,
    open: () => setOpen(true),
    close: () => setOpen(false),
    // A page on plain HTTP has no clipboard, and there the value is opened to be copied by hand.
    copy: () => (navigator.clipboard ? clipboard.copy(cell?.value ?? "") : setOpen(true)),
  };
}

/** Says which cell is chosen, and copies or opens it. */
export function CellBar({ cell, actions }: { cell?: Chosen; actions: ReturnType<typeof useCellActions> }) {
  const where = cell && `Row ${number(cell.row + 1)}, ${cell.column.name}`;
  const look = { variant: "subtle", size: "compact-xs", flex: "none" };
  const CopyIcon = actions.isCopied ? Check : Copy;
  return (
    <div className={classes.bar}>
      <Text size="xs" c="dimmed" truncate flex={1}>
        {where ?? "Choose a cell to copy or open it"}
      </Text>
      {cell && (
        <>
          <Text size="xs" c="dimmed" visibleFrom="md" mr="xs">
            Enter opens · Shift and ← or → resizes
          </Text>
          <Button {...look} leftSection={<CopyIcon size={13} aria-hidden />} onClick={actions.copy} aria-live="polite">
            {actions.isCopied ? "Copied" : "Copy value"}
          </Button>
          <Button {...look} leftSection={<Maximize2 size={13} aria-hidden />} onClick={actions.open}>
            Open value
          </Button>
          <Modal opened={actions.isOpen} onClose={actions.close} title={where} size="xl">
            <Stack gap="xs">
              <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
                {cell.column.type}
                {cell.value && cell.column.type === "text" && `, ${counted([...cell.value].length, "character")}`}
              </Text>
              <Code block tabIndex={0} data-autofocus className={classes.whole}>
                {cell.value || <Value cell={cell.value} />}
              </Code>
            </Stack>
          </Modal>
        </>
      )}
    </div>
  );
}
