import { Button, Loader, Menu } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { ChevronDown, Download as DownloadIcon } from "lucide-react";
import { useEffect, useState } from "react";

import { explain } from "../../api/problem";

export interface Choice {
  label: string;
  /** It rejects unless it has the whole file. */
  make: (signal: AbortSignal) => Promise<File>;
}

interface DownloadMenuProps {
  groups: { title: string; choices: Choice[] }[];
  size?: string;
}

function save(file: File): void {
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Offers files, and saves the chosen one once it has been made. Unmounting cancels that. */
export function DownloadMenu({ groups, size }: DownloadMenuProps) {
  const [making, setMaking] = useState<AbortController>();
  useEffect(() => () => making?.abort(), [making]);

  async function download({ make }: Choice) {
    const control = new AbortController();
    setMaking(control);
    try {
      const file = await make(control.signal);
      control.signal.throwIfAborted();
      save(file);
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

  const offered = groups.filter(({ choices }) => choices.length > 0);
  return (
    <Menu position="bottom-end" disabled={!!making} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button
          variant="default"
          size={size}
          flex="none"
          disabled={offered.length === 0}
          leftSection={making ? <Loader size={14} aria-hidden /> : <DownloadIcon size={14} aria-hidden />}
          rightSection={!making && <ChevronDown size={14} aria-hidden />}
          onClick={() => making?.abort()}
        >
          {making ? "Cancel download" : "Download"}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {offered.map(({ title, choices }) => (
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
