import { Group, Table } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { BookOpen } from "lucide-react";

import { api, body } from "../../api/client";
import type { Schema } from "../../api/types";
import { DatasetLink, Time } from "../../parts/labels";
import { Card } from "../../parts/Page";
import { More, Rows, useFirst } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { number } from "../../parts/words";
import { ColumnPicker } from "../ColumnPicker";

const DAYS = 30;

export function Readers({ dataset: { id, variables } }: { dataset: Schema<"Dataset"> }) {
  const [column, choose] = useParam("column");
  const query = { column: column ?? undefined, since: `${DAYS}d` };
  const readers = useQuery({
    queryKey: ["dataset", id, "readers", query],
    queryFn: () => body(api.GET("/v1/datasets/{dataset}/readers", { params: { path: { dataset: id }, query } })),
  });
  const [shown, more] = useFirst(readers.data?.items ?? [], 50);
  const picker = <ColumnPicker columns={variables.map(({ name }) => name)} value={column} onChange={choose} />;
  return (
    <Card title={`Readers in the last ${DAYS} days`} actions={picker} flush>
      <Loaded query={readers}>
        {() =>
          shown.length ? (
            <Rows
              label="Readers"
              columns={["User", "Queries", ...(column ? ["With no mask"] : []), "Last read", "Through"]}
            >
              {shown.map(({ user, queries, unmasked, last_read_at, through }) => (
                <Table.Tr key={user}>
                  <Table.Td style={{ overflowWrap: "anywhere" }}>{user}</Table.Td>
                  <Table.Td>{number(queries)}</Table.Td>
                  {/* Of a whole dataset, the gateway counts a query as unmasked if any one column was. */}
                  {column && <Table.Td>{number(unmasked)}</Table.Td>}
                  <Table.Td>
                    <Time at={last_read_at} />
                  </Table.Td>
                  <Table.Td>
                    <Group gap="2px 12px">
                      {through.map((name) => (
                        <DatasetLink key={name} name={name} />
                      ))}
                    </Group>
                  </Table.Td>
                </Table.Tr>
              ))}
            </Rows>
          ) : (
            <Empty icon={BookOpen} title="Nobody has read it in that time">
              Each query and download counts, for as long as its receipt is kept.
            </Empty>
          )
        }
      </Loaded>
      <More query={more} />
    </Card>
  );
}
