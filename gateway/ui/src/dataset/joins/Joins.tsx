import { Box, Button, Divider, Stack } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { Link2Off, Plus } from "lucide-react";

import { api, body } from "../../api/client";
import type { Schema } from "../../api/types";
import { JoinRows } from "../../joins/JoinRows";
import { NewJoin } from "../../joins/NewJoin";
import { PathFinder } from "../../joins/PathFinder";
import { Card } from "../../parts/Page";
import { More, useFirst } from "../../parts/Rows";
import { Empty, Loaded, Warnings } from "../../parts/states";
import { Diagram } from "./Diagram";

const MOST_DRAWN = 40;

export function Joins({ dataset }: { dataset: Schema<"Dataset"> }) {
  const { id, actions } = dataset;
  const joins = useQuery({
    queryKey: ["relationships of", id],
    queryFn: () => body(api.GET("/v1/datasets/{dataset}/relationships", { params: { path: { dataset: id } } })),
  });
  const [shown, more] = useFirst(joins.data?.items ?? [], 100);
  const [isAdding, adding] = useDisclosure();
  const mayRead = !!dataset.sql_name && actions.includes("read");
  const add = mayRead && actions.includes("govern") && (
    <Button variant="default" size="xs" leftSection={<Plus size={14} />} onClick={adding.open}>
      Add a join
    </Button>
  );
  return (
    <Stack>
      <Card title="Joins" actions={add} flush>
        <Loaded query={joins}>
          {({ items: all }) =>
            all.length ? (
              <>
                {all.length > MOST_DRAWN && (
                  <Box p="sm">
                    <Warnings
                      warnings={[`The diagram has only the first ${MOST_DRAWN} joins. The list below has the rest.`]}
                    />
                  </Box>
                )}
                <Diagram dataset={dataset} joins={all.slice(0, MOST_DRAWN)} />
                <Divider color="var(--vlake-line)" />
                <JoinRows joins={shown} here={id} />
              </>
            ) : (
              <Empty icon={Link2Off} title="No joins are known">
                They come from its source&apos;s foreign keys, from what vlake finds across sources, and from its
                stewards. SQL can still join any tables.
              </Empty>
            )
          }
        </Loaded>
        <More query={more} />
      </Card>
      {mayRead && shown.length > 0 && <PathFinder from={dataset.name} />}
      {isAdding && <NewJoin dataset={dataset} onClose={adding.close} />}
    </Stack>
  );
}
