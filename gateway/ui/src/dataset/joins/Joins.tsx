import { Anchor, Box, Table } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link2Off } from "lucide-react";
import { Link } from "react-router";

import { api, body } from "../../api/client";
import type { Schema } from "../../api/types";
import { DatasetLink } from "../../parts/labels";
import { toSql } from "../../parts/links";
import { Card } from "../../parts/Page";
import { More, Rows } from "../../parts/Rows";
import { Empty, Loaded, Warnings } from "../../parts/states";
import { useFirst } from "../hooks";
import { Name } from "../Name";
import { joinOf } from "../sql";
import { Diagram } from "./Diagram";

const MOST_DRAWN = 40;

export function Joins({ dataset }: { dataset: Schema<"Dataset"> }) {
  const { id } = dataset;
  const joins = useQuery({
    queryKey: ["dataset", id, "relationships"],
    queryFn: () => body(api.GET("/v1/datasets/{dataset}/relationships", { params: { path: { dataset: id } } })),
  });
  const [shown, more] = useFirst(joins.data?.items ?? [], 100);
  const end = (own: Schema<"RelationshipEnd">) => (
    <Table.Td style={{ overflowWrap: "anywhere" }}>
      {own.id === id ? own.dataset : <DatasetLink name={own.dataset} id={own.id} />}
      <div>
        <Name>{own.columns.join(", ")}</Name>
      </div>
    </Table.Td>
  );
  return (
    <Card title="Foreign keys" flush>
      <Loaded query={joins}>
        {({ items: all }) =>
          all.length ? (
            <>
              {all.length > MOST_DRAWN && (
                <Box p="sm">
                  <Warnings
                    warnings={[`The diagram has only the first ${MOST_DRAWN} keys. The list below has the rest.`]}
                  />
                </Box>
              )}
              <Diagram dataset={dataset} joins={all.slice(0, MOST_DRAWN)} />
              <div style={{ borderTop: "1px solid var(--vlake-line)" }}>
                <Rows label="Joins" columns={["From", "References", "SQL"]}>
                  {shown.map((join, index) => (
                    <Table.Tr key={index}>
                      {end(join.from)}
                      {end(join.to)}
                      <Table.Td w={140}>
                        <Anchor component={Link} {...toSql(joinOf(join))}>
                          Query this join
                        </Anchor>
                      </Table.Td>
                    </Table.Tr>
                  ))}
                </Rows>
              </div>
            </>
          ) : (
            <Empty icon={Link2Off} title="No joins are known">
              They come from the foreign keys that its source declares, between datasets that you may see. SQL can still
              join any tables, from any sources.
            </Empty>
          )
        }
      </Loaded>
      <More query={more} />
    </Card>
  );
}
