import { Stack, Table } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";

import { api, body, byName } from "../api/client";
import type { Schema } from "../api/types";
import { Facts } from "../parts/Facts";
import { Name } from "../parts/Name";
import { Card } from "../parts/Page";
import { quoted } from "../parts/sql";
import { Warnings } from "../parts/states";
import { useMe } from "../session/me";
import { QueryButton, RemoveButton } from "./buttons";
import { ColumnList } from "./ColumnList";
import { Editor, Lineage } from "./heavy";
import { PreviewTab } from "./PreviewTab";
import { Awaited, Sheet } from "./Sheet";

/** A gateway view is no dataset, but lineage leads to both alike. */
export function ViewPage({ address, name }: { address: string; name: string }) {
  const found = useQuery({
    queryKey: ["view", name],
    queryFn: () => body(api.GET("/v1/views/{name}", byName(name))),
  });
  return (
    <Awaited query={found} address={address}>
      {(view) => <Described address={address} name={view.name ?? name} view={view} />}
    </Awaited>
  );
}

function Described({ address, name, view }: { address: string; name: string; view: Schema<"View"> }) {
  const { admin, steward } = useMe();
  const { columns = [] } = view;
  const table = `views.${quoted(name)}`;
  const definition = (
    <Stack>
      <Warnings warnings={view.warnings} />
      <Card title="SQL">
        <Editor label="The view's SQL" language="sql" value={view.sql} />
      </Card>
      {columns.length > 0 && (
        <ColumnList
          columns={columns}
          headings={["Name", "Type"]}
          minWidth={320}
          words={({ name, type }) => [name, type]}
          row={({ name, type }) => (
            <Table.Tr key={name}>
              <Table.Td>
                <Name>{name}</Name>
              </Table.Td>
              <Table.Td fz="xs" ff="monospace">
                {type}
              </Table.Td>
            </Table.Tr>
          )}
        />
      )}
    </Stack>
  );
  return (
    <Sheet
      address={address}
      name={`views.${name}`}
      type="gateway_view"
      actions={
        <>
          {(admin || steward) && (
            <RemoveButton name={`views.${name}`} remove={() => api.DELETE("/v1/views/{name}", byName(name))}>
              Its SQL is deleted for good, and queries that read it will fail. The data is not touched.
            </RemoveButton>
          )}
          <QueryButton table={table} />
        </>
      }
      tabs={[
        { name: "definition", label: "Definition", content: definition },
        {
          name: "preview",
          label: "Preview",
          isWide: true,
          content: <PreviewTab sql_name={table} actions={["read"]} />,
        },
        {
          name: "lineage",
          label: "Lineage",
          isWide: true,
          content: <Lineage root={`views.${name}`} columns={columns.map((column) => column.name)} />,
        },
      ]}
      aside={
        <aside aria-label="About">
          <Card title="About">
            <Facts
              layout="column"
              facts={[
                ["Description", view.description, "Nobody has described it yet."],
                ["Access", "It runs with its reader's rights, under the policies of the datasets that it reads."],
              ]}
            />
          </Card>
        </aside>
      }
    />
  );
}
