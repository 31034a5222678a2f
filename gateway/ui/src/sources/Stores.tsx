import { ActionIcon, Button, Group, Modal, Stack, Table, TextInput, VisuallyHidden } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";

import { api } from "../api/client";
import { useStores } from "../api/lists";
import { Confirm } from "../parts/Confirm";
import { done } from "../parts/labels";
import { Card } from "../parts/Page";
import { Rows } from "../parts/Rows";
import { FormError, Loaded } from "../parts/states";
import { number } from "../parts/words";
import { named, type Source } from "./source";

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
          act={() => api.DELETE("/v1/stores/{name}", named(doomed))}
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
  const adding = useMutation({
    mutationFn: () => api.POST("/v1/stores", { body: { name: name.trim() } }),
    onSuccess: () => {
      done(`Added the store ${name}`);
      onClose();
    },
  });
  return (
    <Modal opened title="Add a store" onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          adding.mutate();
        }}
      >
        <Stack>
          <TextInput
            label="Name"
            description="A store is a group of sources that a policy can name."
            required
            data-autofocus
            autoComplete="off"
            value={name}
            onChange={(event) => setName(event.currentTarget.value)}
          />
          <FormError error={adding.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button type="submit" loading={adding.isPending}>
              Add
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
