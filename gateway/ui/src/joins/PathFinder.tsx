import { Box, Button, Code, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";

import { api, body } from "../api/client";
import { explain, Problem } from "../api/problem";
import { DatasetPicker } from "../parts/DatasetPicker";
import { toSql } from "../parts/links";
import { Card } from "../parts/Page";
import { FIRST_ROWS } from "../parts/sql";
import { Loaded, Warnings } from "../parts/states";
import { useParam } from "../parts/useParam";

function Path({ from, to }: { from: string; to: string }) {
  const path = useQuery({
    queryKey: ["join", from, to],
    queryFn: ({ signal }) => body(api.GET("/v1/join", { params: { query: { from, to } }, signal })),
  });
  if (path.error instanceof Problem && path.error.code === "not_found")
    return <Text role="status">{explain(path.error)}</Text>;
  return (
    <Loaded query={path}>
      {({ sql, warnings }) => (
        <>
          <Code block style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
            {sql}
          </Code>
          <Warnings warnings={warnings} />
          <Button
            component={Link}
            variant="default"
            style={{ alignSelf: "start" }}
            {...toSql(`${sql}\nLIMIT ${FIRST_ROWS}`)}
          >
            Open in the editor
          </Button>
        </>
      )}
    </Loaded>
  );
}

/** The SQL that leads from a dataset to any other, through those between. */
export function PathFinder({ from }: { from: string }) {
  const [to, setTo] = useParam("to");
  return (
    <Card title="Join it to another dataset">
      <Stack>
        <Box maw={420}>
          <DatasetPicker value={to} onChange={setTo} within={{}} />
        </Box>
        {to && <Path from={from} to={to} />}
      </Stack>
    </Card>
  );
}
