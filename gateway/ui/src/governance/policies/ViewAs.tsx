import { Alert, Paper, SimpleGrid, Stack, Text } from "@mantine/core";
import { Info } from "lucide-react";
import { useState } from "react";

import { useDataset } from "../../api/datasets";
import type { Schema } from "../../api/types";
import { Decision } from "../../dataset/Decision";
import { Card } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { Preview } from "../../results/Preview";
import { useMe } from "../../session/me";
import { UserPicker } from "../pickers";
import { DatasetPicker } from "../../parts/DatasetPicker";

const ROWS = 20;

/** What one user gets of one dataset, under the policies as they are saved. */
export function ViewAs({ on, isUnsaved }: { on: Schema<"Target">; isUnsaved: boolean }) {
  const { admin } = useMe();
  const [user, setUser] = useState<string | null>(null);
  const [chosen, setChosen] = useState<string | null>();
  const name = chosen === undefined ? (on.dataset ?? null) : chosen;
  const dataset = useDataset(name);
  // Rows are read only of a dataset that was chosen here, and never because the form above was edited.
  const chooseUser = (own: string | null) => (setUser(own), setChosen(own ? name : chosen));
  return (
    <Card title="View as">
      <Stack>
        {isUnsaved ? (
          <Alert color="yellow" role="status" icon={<Info size={18} />}>
            This shows the saved policies only. What is in the form has no effect here until you save it.
          </Alert>
        ) : (
          <Text c="dimmed">What a user gets of a dataset, under all the saved policies together.</Text>
        )}
        <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm" maw={720}>
          <UserPicker label="User" placeholder="Choose a user" value={user} onChange={chooseUser} />
          <DatasetPicker within={on} value={name} onChange={setChosen} />
        </SimpleGrid>
        {user && name && (
          <Loaded query={dataset}>
            {({ id, sql_name }) => (
              <Stack key={`${id} ${user}`}>
                {admin && sql_name && (
                  <div>
                    <Text size="xs" c="dimmed" mb={6}>
                      Up to {ROWS} rows, read with their rights. The receipt is yours.
                    </Text>
                    <Paper withBorder style={{ overflow: "clip" }}>
                      <Preview sql={`SELECT * FROM ${sql_name} LIMIT ${ROWS}`} asUser={user} height={320} />
                    </Paper>
                  </div>
                )}
                <Decision dataset={id} user={user} />
              </Stack>
            )}
          </Loaded>
        )}
      </Stack>
    </Card>
  );
}
