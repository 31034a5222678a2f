import { Anchor, Badge, Button, Drawer, Group, Table, Text } from "@mantine/core";
import { Plus } from "lucide-react";
import { Link } from "react-router";

import { api } from "../../api/client";
import { usePages } from "../../api/pages";
import { explain } from "../../api/problem";
import type { Schema } from "../../api/types";
import { UserPicker } from "../../governance/pickers";
import { ActionBadges, PolicyLinks } from "../../parts/access";
import { to } from "../../parts/links";
import { Card } from "../../parts/Page";
import { More, Rows } from "../../parts/Rows";
import { Loaded } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { Decision } from "../Decision";
import { Inline } from "../Inline";

export function Audience({ dataset: { id, name } }: { dataset: Schema<"Dataset"> }) {
  const [asked, ask] = useParam("user");
  const audience = usePages(["dataset", id, "audience"], (cursor, signal) =>
    api.GET("/v1/datasets/{dataset}/audience", {
      params: { path: { dataset: id }, query: { cursor, limit: 50 } },
      signal,
    }),
  );
  const actions = (
    <>
      <Inline>
        <UserPicker label="Explain for" placeholder="Any user" value={asked} onChange={ask} />
      </Inline>
      <Button
        component={Link}
        to={to.newPolicy({ dataset: name })}
        variant="default"
        size="xs"
        leftSection={<Plus size={14} aria-hidden />}
      >
        New policy
      </Button>
    </>
  );
  return (
    <Card title="Who may see it" actions={actions} flush>
      <Loaded query={audience}>
        {(members) => (
          <Rows label="Who may see it" columns={["User", "Actions", "Why", "Policies"]} minWidth={760}>
            {members.map(({ user, groups, actions, summary, restricted, policies }) => (
              <Table.Tr key={user}>
                <Table.Td style={{ overflowWrap: "anywhere" }} miw={140}>
                  <Anchor component="button" fw={550} ta="left" aria-haspopup="dialog" onClick={() => ask(user)}>
                    {user}
                  </Anchor>
                  <Text size="xs" c="dimmed">
                    {groups.join(", ")}
                  </Text>
                </Table.Td>
                <Table.Td w={350}>
                  <Group gap={4}>
                    <ActionBadges actions={actions} />
                    {restricted && <Badge color="orange">restricted</Badge>}
                  </Group>
                </Table.Td>
                <Table.Td>{explain(summary)}</Table.Td>
                <Table.Td>
                  <PolicyLinks names={policies} />
                </Table.Td>
              </Table.Tr>
            ))}
          </Rows>
        )}
      </Loaded>
      <More query={audience} />
      <Drawer opened={asked !== null} onClose={() => ask(null)} title={asked && `What ${asked} gets of ${name}`}>
        {asked && <Decision dataset={id} user={asked} />}
      </Drawer>
    </Card>
  );
}
