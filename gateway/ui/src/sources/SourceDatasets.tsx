import { Anchor, Group, Table, VisuallyHidden } from "@mantine/core";
import { Table2 } from "lucide-react";
import { Link } from "react-router";

import { api } from "../api/client";
import { usePages } from "../api/pages";
import { DatasetLink, KindIcon, kindName, Time } from "../parts/labels";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { More, Rows } from "../parts/Rows";
import { Empty, Loaded } from "../parts/states";
import { bytes, number } from "../parts/words";

const COLUMNS = ["Dataset", "Type", "Rows (estimate)", "Size", "Changed", <VisuallyHidden>Format</VisuallyHidden>];
const HAS_DIALECT = /^text\/(csv|html)|spreadsheet|excel/;

export function SourceDatasets({ source, limit = 50 }: { source: string; limit?: number }) {
  const datasets = usePages(["sources", source, "datasets", limit], (cursor, signal) =>
    api.GET("/v1/datasets", { params: { query: { source, limit, cursor } }, signal }),
  );
  const search = (
    <Anchor component={Link} to={to.search({ source })}>
      Search in this source
    </Anchor>
  );
  return (
    <Card title="Datasets" actions={search} flush>
      <Loaded query={datasets}>
        {(items) =>
          items.length ? (
            <Rows label="Datasets" columns={COLUMNS}>
              {items.map((own) => (
                <Table.Tr key={own.id}>
                  <Table.Td>
                    <Group gap="xs" wrap="nowrap">
                      <KindIcon type={own.type} />
                      <DatasetLink name={own.name} id={own.id} />
                    </Group>
                  </Table.Td>
                  <Table.Td>{kindName(own.type)}</Table.Td>
                  <Table.Td>{own.rows != null && number(own.rows)}</Table.Td>
                  <Table.Td>{own.bytes != null && bytes(own.bytes)}</Table.Td>
                  <Table.Td c="dimmed">
                    <Time at={own.modified_at} />
                  </Table.Td>
                  <Table.Td ta="right">
                    {own.type === "tabular_file" && HAS_DIALECT.test(own.media_type ?? "") && (
                      <Anchor component={Link} to={to.dataset(own.id, "format")} aria-label={`Format of ${own.name}`}>
                        Format
                      </Anchor>
                    )}
                  </Table.Td>
                </Table.Tr>
              ))}
            </Rows>
          ) : (
            <Empty icon={Table2} title="No datasets">
              A harvest catalogues what the source&apos;s account may read and its options include.
            </Empty>
          )
        }
      </Loaded>
      <More query={datasets} />
    </Card>
  );
}
