import { Box, Button, Group, Paper, Splitter, Text } from "@mantine/core";
import { useOs } from "@mantine/hooks";
import { type ReactNode, useState } from "react";

import { Editor } from "./Editor";
import { RunButtons } from "./RunButtons";
import type { BenchState } from "./useBench";
import type { Draft } from "./useDraft";
import classes from "./Workbench.module.css";

function SetAside({ draft }: { draft: Draft }) {
  if (draft.setAside === undefined) return null;
  return (
    <Group role="status" gap="xs" px="sm" py={4} wrap="nowrap" bg="var(--vlake-ground)" className={classes.tools}>
      <Text size="xs" truncate flex={1}>
        Your earlier draft is kept: <code>{draft.setAside.slice(0, 200)}</code>
      </Text>
      <Button size="compact-xs" variant="default" onClick={draft.restore}>
        Restore
      </Button>
      <Button size="compact-xs" variant="default" onClick={draft.discard}>
        Discard
      </Button>
    </Group>
  );
}

interface BenchProps {
  bench: BenchState;
  placeholder: string;
  /** Above the editor. */
  notice?: ReactNode;
  /** Beside Run. */
  tools?: ReactNode;
  /** At the other end of that row. */
  options?: ReactNode;
  /** The results. */
  children: ReactNode;
}

/** An editor above its results, with a line between them that can be moved. */
export function Bench({ bench, placeholder, notice, tools, options, children }: BenchProps) {
  const { language, draft, editor, run, sent } = bench;
  const onRun = () => bench.submit();
  const [hasSelection, setHasSelection] = useState(false);
  const key = useOs() === "macos" ? "Command" : "Ctrl";
  return (
    <Splitter
      orientation="vertical"
      flex={1}
      miw={0}
      lineSize={16}
      classNames={{ handle: classes.handle }}
      getHandleProps={() => ({ "aria-label": "Height of the editor" })}
    >
      <Splitter.Pane defaultSize={40} min={25} max={80}>
        <Paper withBorder className={classes.pane}>
          {notice}
          <Box flex={1} mih={0}>
            <Editor
              ref={editor}
              label={language.toUpperCase()}
              placeholder={`${placeholder} ${key}+Enter runs it.`}
              value={draft.text}
              onChange={draft.edit}
              onSelect={setHasSelection}
              error={run.error}
              height="100%"
              flush
              {...{ language, onRun, sent }}
            />
          </Box>
          <SetAside draft={draft} />
          <Group gap={8} p={8} className={classes.tools}>
            <RunButtons
              run={run}
              label={hasSelection ? "Run selection" : "Run"}
              onRun={onRun}
              isEmpty={!draft.text.trim()}
            />
            {tools}
            <Group gap={8} ml="auto">
              {options}
            </Group>
          </Group>
        </Paper>
      </Splitter.Pane>
      <Splitter.Pane defaultSize={60}>{children}</Splitter.Pane>
    </Splitter>
  );
}
