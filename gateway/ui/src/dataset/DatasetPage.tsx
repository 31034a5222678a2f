import { Alert, Anchor, Group } from "@mantine/core";
import { Database, MoveRight } from "lucide-react";
import { Link, useParams } from "react-router";

import { api } from "../api/client";
import { useDataset } from "../api/datasets";
import type { Schema } from "../api/types";
import { to } from "../parts/links";
import { About } from "./About";
import { Access } from "./access/Access";
import { QueryButton, RemoveButton } from "./buttons";
import { Columns } from "./Columns";
import { Download } from "./Download";
import { FileDialect, Joins, Lineage } from "./heavy";
import { History } from "./History";
import { PreviewTab } from "./PreviewTab";
import { Awaited, Sheet, type Tab } from "./Sheet";
import { ViewPage } from "./ViewPage";

export function DatasetPage() {
  const { dataset: address = "" } = useParams();
  const view = /^views\.(.+)$/i.exec(address)?.[1];
  return view ? <ViewPage key={address} address={address} name={view} /> : <Found key={address} address={address} />;
}

function Found({ address }: { address: string }) {
  const found = useDataset(address);
  return (
    <Awaited query={found} address={address}>
      {(dataset) => <Described address={address} dataset={dataset} />}
    </Awaited>
  );
}

function tabsOf(dataset: Schema<"Dataset">): Tab[] {
  const { id, variables } = dataset;
  return [
    { name: "columns", label: "Columns", count: variables.length, content: <Columns dataset={dataset} /> },
    { name: "preview", label: "Preview", isWide: true, content: <PreviewTab {...dataset} /> },
    {
      name: "lineage",
      label: "Lineage",
      isWide: true,
      content: <Lineage root={id} columns={variables.map(({ name }) => name)} />,
    },
    { name: "joins", label: "Joins", isWide: true, content: <Joins dataset={dataset} /> },
    { name: "history", label: "History", content: <History dataset={dataset} /> },
    { name: "access", label: "Access", isWide: true, content: <Access dataset={dataset} /> },
    ...(dataset.dialect || typeof dataset.sheet === "string"
      ? [{ name: "format", label: "Format", isWide: true, content: <FileDialect dataset={dataset} /> }]
      : []),
  ];
}

/** The copy is named only to those who may see it. */
function Migrated({ copy }: { copy?: string | null }) {
  return (
    <Alert color="gray" role="note" title="This dataset has been migrated" icon={<MoveRight size={18} aria-hidden />}>
      Its rows are read from{" "}
      {copy ? (
        <Anchor component={Link} to={to.dataset(copy)} inherit underline="always" style={{ overflowWrap: "anywhere" }}>
          {copy}
        </Anchor>
      ) : (
        "a copy in an output source"
      )}
      . Later changes in its own source do not show here.
    </Alert>
  );
}

function Described({ address, dataset }: { address: string; dataset: Schema<"Dataset"> }) {
  const { id, name, type, source, sql_name, actions } = dataset;
  const mayRead = actions.includes("read");
  return (
    <Sheet
      address={address}
      name={name}
      type={type}
      facts={
        <Anchor component={Link} to={to.source(source)} aria-label={`Source ${source}`}>
          <Group gap={5} component="span">
            <Database size={14} aria-hidden />
            {source}
          </Group>
        </Anchor>
      }
      actions={
        <>
          {actions.includes("delete") && (
            <RemoveButton
              name={name}
              remove={() => api.DELETE("/v1/datasets/{dataset}", { params: { path: { dataset: id } } })}
            >
              {dataset.location
                ? "It leaves the catalog, and its data is not touched."
                : "It leaves the catalog until a harvest finds it again, and views that read it fail until then. Its data is not touched. To keep it out, use the source's exclude option."}
            </RemoveButton>
          )}
          {mayRead && !dataset.location && <Download dataset={dataset} />}
          {mayRead && sql_name && <QueryButton table={sql_name} />}
        </>
      }
      note={dataset.is_migrated && <Migrated copy={dataset.migrated_to} />}
      tabs={tabsOf(dataset)}
      aside={<About dataset={dataset} />}
    />
  );
}
