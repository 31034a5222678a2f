import { Button } from "@mantine/core";
import { Play, Square } from "lucide-react";

import type { Run } from "../results/useRun";

interface RunButtonsProps {
  run: Run;
  label?: string;
  /** Without it, the button submits its form. */
  onRun?: () => void;
  isEmpty?: boolean;
}

/** Run stays in its place, and keeps the focus, while a query runs. */
export function RunButtons({ run, label = "Run", onRun, isEmpty = false }: RunButtonsProps) {
  const isRunning = run.state === "running";
  return (
    <>
      <Button
        size="xs"
        type={onRun ? "button" : "submit"}
        leftSection={<Play size={14} aria-hidden />}
        aria-disabled={isRunning || isEmpty}
        data-disabled={isRunning || isEmpty || undefined}
        // The second click of a double click would run a quick query twice.
        onClick={(event) => (isRunning || event.detail > 1 ? event.preventDefault() : onRun?.())}
      >
        {label}
      </Button>
      {isRunning && (
        <Button size="xs" variant="default" leftSection={<Square size={12} aria-hidden />} onClick={run.cancel}>
          Cancel
        </Button>
      )}
    </>
  );
}
