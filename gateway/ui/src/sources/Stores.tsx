import { ActionIcon, Button, Table, TextInput, VisuallyHidden } from "@mantine/core";
import { Trash2 } from "lucide-react";
import { useState } from "react";

import { api, byName } from "../api/client";
import { useStores } from "../api/lists";
import { Confirm } from "../parts/Confirm";
import { FormDialog } from "../parts/FormDialog";
import { done } from "../parts/labels";
import { Card } from "../parts/Page";
import { Rows } from "../parts/Rows";
import { Loaded } from "../parts/states";
import { number } from "../parts/words";
import type { Source } from "./source";

export function Stores({ sources }: { sources: Source[] }) {
  const stores = useStores();
  const [isAdding, setIsAdding] = useState(false);
  const [doomed, setDoomed] = useState<string>();
  const add = (
    <Button variant="default" size="xs" onClick={() => setIsAdding(true)}>
      Add a store
    </Button>
  );
  return (
    <Card title="Stores" actions={add} flush>
      <Loaded query={stores}>
        {(all) => (
          <Rows label="Stores" columns={["Store", "Sources", <VisuallyHidden>Delete</VisuallyHidden>]} minWidth={0}>
            {all.map(({ name }) => {
              const count = sources.filter(({ store }) => store === name).length;
              return (
                <Table.Tr key={name}>
                  <Table.Td fw={550}>{name}</Table.Td>
                  <Table.Td>{number(count)}</Table.Td>
                  <Table.Td ta="right" py={0}>
                    {name !== "default" && !count && (
                      <ActionIcon
                        variant="subtle"
                        color="gray"
                        aria-label={`Delete the store ${name}`}
                        onClick={() => setDoomed(name)}
                      >
                        <Trash2 size={16} aria-hidden />
                      </ActionIcon>
                    )}
                  </Table.Td>
                </Table.Tr>
              );
            })}
          </Rows>
        )}
      </Loaded>
      {isAdding && <NewStore onClose={() => setIsAdding(false)} />}
      {doomed && (
        <Confirm
          title={`Delete the store ${doomed}?`}
          verb="Delete"
          act={() => api.DELETE("/v1/stores/{name}", byName(doomed))}
          onClose={() => setDoomed(undefined)}
        >
          It has no sources. It cannot be deleted while a policy names it.
        </Confirm>
      )}
    </Card>
  );
}

function NewStore({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  async function add() {
    await api.POST("/v1/stores", { body: { name: name.trim() } });
    done(`Added the store ${name.trim()}`);
  }
  return (
    <FormDialog title="Add a store" verb="Add" act={add} onClose={onClose}>
      <TextInput
        label="Name"
        description="A store is a group of sources that a policy can name."
        required
        data-autofocus
        autoComplete="off"
        value={name}
        onChange={(event) => setName(event.currentTarget.value)}
      />
    </FormDialog>
  );
}
