import { Badge, Button, Code, Table, Text, VisuallyHidden } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";

import { api, body, byName, everyItem } from "../../api/client";
import { Confirm } from "../../parts/Confirm";
import { FormDialog } from "../../parts/FormDialog";
import { done, Time } from "../../parts/labels";
import { Card } from "../../parts/Page";
import { Rows } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { moment } from "../../parts/words";
import { useMe } from "../../session/me";
import { RowButton } from "../RowButton";
import { expiry, LifetimeField, ShownOnce, USUAL_LIFETIME } from "./tokenParts";

export function Tokens({ name }: { name: string }) {
  const me = useMe();
  const tokens = useQuery({
    queryKey: ["tokens", name],
    queryFn: () => everyItem(() => api.GET("/v1/users/{name}/tokens", byName(name))),
  });
  const [lifetime, setLifetime] = useState<string>();
  const [made, setMade] = useState<string>();
  const [revoking, setRevoking] = useState<string>();

  async function add(length: string) {
    setMade((await body(api.POST("/v1/users/{name}/tokens", { ...byName(name), body: expiry(length) }))).token);
  }

  async function revoke(id: string) {
    await api.DELETE("/v1/users/{name}/tokens/{id}", { params: { path: { name, id } } });
    done("Revoked the token");
  }

  const adding = (
    <Button
      variant="default"
      size="xs"
      leftSection={<Plus size={14} aria-hidden />}
      onClick={() => setLifetime(USUAL_LIFETIME)}
    >
      Add a token
    </Button>
  );
  return (
    <Card title="Tokens" actions={adding} flush>
      <Loaded query={tokens}>
        {(all) =>
          all.length ? (
            <Rows label="Tokens" columns={["Id", "Made", "Ends", <VisuallyHidden>Actions</VisuallyHidden>]}>
              {all.map(({ id, created_at, expires_at }) => (
                <Table.Tr key={id}>
                  <Table.Td>
                    <Code>{id}</Code>
                  </Table.Td>
                  <Table.Td>
                    <Time at={created_at} />
                  </Table.Td>
                  <Table.Td>
                    {!expires_at ? (
                      <Text c="dimmed">When it is revoked</Text>
                    ) : Date.parse(expires_at) > Date.now() ? (
                      moment(expires_at)
                    ) : (
                      <Badge color="gray">Expired</Badge>
                    )}
                  </Table.Td>
                  <Table.Td ta="right">
                    <RowButton about={id} onClick={() => setRevoking(id)}>
                      Revoke
                    </RowButton>
                  </Table.Td>
                </Table.Tr>
              ))}
            </Rows>
          ) : (
            <Empty icon={KeyRound} title="No tokens">
              A token signs in to this application, the command line and SQL clients.
            </Empty>
          )
        }
      </Loaded>
      {lifetime && !made && (
        <FormDialog
          title="Add a token"
          verb="Add the token"
          act={() => add(lifetime)}
          onClose={() => setLifetime(undefined)}
        >
          <LifetimeField
            description={me.admin ? undefined : "It lasts no longer than the one that you signed in with."}
            value={lifetime}
            onChange={setLifetime}
          />
        </FormDialog>
      )}
      {made && <ShownOnce user={name} token={made} onClose={() => setMade(undefined)} />}
      {revoking && (
        <Confirm
          title="Revoke this token?"
          verb="Revoke"
          act={() => revoke(revoking)}
          onClose={() => setRevoking(undefined)}
        >
          Whatever uses <Code>{revoking}</Code> is refused from its next request.
          {me.name === name && " If you signed in with it, you will be signed out."}
        </Confirm>
      )}
    </Card>
  );
}
