import { Button, Loader, Menu } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { ChevronDown, Download as DownloadIcon } from "lucide-react";
import { useEffect, useState } from "react";

import { explain } from "../../api/problem";
import type { Outcome } from "../useRun";
import { askAgain } from "./again";
import { csvOf, jsonOf } from "./files";

interface Choice {
  label: string;
  extension: string;
  make: (signal: AbortSignal) => Promise<Blob>;
}

const FORMATS = [
  ["CSV", "text/csv"],
  ["JSON", "application/json"],
  ["Parquet", "application/vnd.apache.parquet"],
] as const;

function atHand({ state, table, document, queryId }: Outcome): Choice[] {
  if (state !== "done") return [];
  const choices = table ? [{ label: "CSV", extension: "csv", make: () => csvOf(table, !!document) }] : [];
  if (document) {
    const { text, extension } = document;
    choices.push({ label: table ? "JSON" : "Turtle", extension, make: async () => new Blob([text]) });
  } else if (table) choices.push({ label: "JSON", extension: "json", make: () => jsonOf(table, queryId) });
  return choices;
}

function byAsking({ state, ask, queryId }: Outcome): Choice[] {
  if (!ask || !queryId || state === "running") return [];
  return FORMATS.filter(([label]) => state !== "done" || label === "Parquet").map(([label, accept]) => ({
    label,
    extension: label.toLowerCase(),
    make: (signal) => askAgain(ask, accept, signal),
  }));
}

function save(file: Blob, name: string): void {
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Saves an answer, and only ever the whole of one. */
export function Download({ run }: { run: Outcome }) {
  const [making, setMaking] = useState<AbortController>();
  useEffect(() => () => making?.abort(), [making]);

  async function download({ extension, make }: Choice) {
    const control = new AbortController();
    setMaking(control);
    try {
      const file = await make(control.signal);
      control.signal.throwIfAborted();
      save(file, `vlake-${new Date().toISOString().slice(0, 19).replace(/[T:]/g, "-")}.${extension}`);
    } catch (error) {
      const { aborted } = control.signal;
      const message = aborted ? "The download was cancelled." : explain(error);
      notifications.show({
        title: "No file was saved",
        message,
        color: aborted ? "gray" : "red",
        autoClose: aborted && 4000,
      });
    }
    setMaking(undefined);
  }

  const groups = [
    { title: "From the answer that is shown", choices: atHand(run) },
    { title: "By running the query again", choices: byAsking(run) },
  ].filter(({ choices }) => choices.length > 0);
  return (
    <Menu position="bottom-end" disabled={!!making} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button
          variant="default"
          size="xs"
          flex="none"
          disabled={groups.length === 0}
          leftSection={making ? <Loader size={14} aria-hidden /> : <DownloadIcon size={14} aria-hidden />}
          rightSection={!making && <ChevronDown size={14} aria-hidden />}
          onClick={() => making?.abort()}
        >
          {making ? "Cancel download" : "Download"}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {groups.map(({ title, choices }) => (
          <div key={title} role="group" aria-label={title}>
            <Menu.Label aria-hidden>{title}</Menu.Label>
            {choices.map((choice) => (
              <Menu.Item key={choice.label} onClick={() => void download(choice)}>
                {choice.label}
              </Menu.Item>
            ))}
          </div>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
