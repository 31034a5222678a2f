import { Button, Loader, Menu } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { ChevronDown, Download as DownloadIcon } from "lucide-react";
import { useEffect, useState } from "react";

import { api } from "../api/client";
import { explain } from "../api/problem";
import type { Schema } from "../api/types";
import { askAgain } from "../results/download/again";

const FORMATS = [
  { label: "CSV", extension: "csv", accept: "text/csv" },
  { label: "JSON lines", extension: "jsonl", accept: "application/x-ndjson" },
  { label: "Parquet", extension: "parquet", accept: "application/vnd.apache.parquet" },
];
/** The gateway answers with JSON rows where it has no one file to give, or a policy hides part of that file. */
const STORED = { label: "The file as it is stored", extension: "json", accept: "*/*" };

async function content({ id, name }: Schema<"Dataset">, { accept, extension }: typeof STORED, signal: AbortSignal) {
  let own: string | undefined;
  const ask = async () => {
    const request = { params: { path: { dataset: id } }, headers: { accept }, parseAs: "stream", signal } as const;
    const { response } = await api.GET("/v1/datasets/{dataset}/content", request);
    own = /filename\*=UTF-8''(.+)/.exec(response.headers.get("content-disposition") ?? "")?.[1];
    return response;
  };
  const file = await askAgain(ask, accept, signal);
  return new File([file], own ? decodeURIComponent(own) : `${name}.${extension}`, { type: "application/octet-stream" });
}

export function Download({ dataset }: { dataset: Schema<"Dataset"> }) {
  const [making, setMaking] = useState<AbortController>();
  useEffect(() => () => making?.abort(), [making]);
  // Only those who may read all of a file are told its size.
  const isStored = !dataset.sql_name || (dataset.type === "tabular_file" && typeof dataset.bytes === "number");
  async function download(format: typeof STORED) {
    const control = new AbortController();
    setMaking(control);
    try {
      const file = await content(dataset, format, control.signal);
      const href = URL.createObjectURL(file);
      Object.assign(document.createElement("a"), { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      if (!control.signal.aborted)
        notifications.show({ title: "No file was saved", message: explain(error), color: "red", autoClose: false });
    }
    setMaking(undefined);
  }
  return (
    <Menu position="bottom-end" disabled={!!making} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button
          variant="default"
          leftSection={making ? <Loader size={14} aria-hidden /> : <DownloadIcon size={16} aria-hidden />}
          rightSection={!making && <ChevronDown size={14} aria-hidden />}
          onClick={() => making?.abort()}
        >
          {making ? "Cancel download" : "Download"}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {[...(isStored ? [STORED] : []), ...(dataset.sql_name ? FORMATS : [])].map((format) => (
          <Menu.Item key={format.label} onClick={() => void download(format)}>
            {format.label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
