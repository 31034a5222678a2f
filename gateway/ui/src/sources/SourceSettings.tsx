import { Button, Group, Text } from "@mantine/core";
import { useState } from "react";
import { useLocation, useNavigate } from "react-router";

import { cache } from "../api/cache";
import { api, byName } from "../api/client";
import type { Schema } from "../api/types";
import { Confirm } from "../parts/Confirm";
import { done } from "../parts/labels";
import { SETTLED } from "../parts/LeaveGuard";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { Loaded } from "../parts/states";
import { counted } from "../parts/words";
import { connectorOf, schemeOf, useConnectors } from "./connectors";
import { draftOf, type TableOption } from "./draft";
import { SettingsForm } from "./SettingsForm";
import { changeSource, type Governed } from "./source";

export function SourceSettings({ source }: { source: Governed }) {
  const navigate = useNavigate();
  const connectors = useConnectors();
  // A warning's link brings the pattern that it is about.
  const offered = useLocation().state as TableOption | null;
  // Changes are reckoned from the source as the form found it, so that they undo nobody else's.
  const [stored] = useState(source);
  const [draft, setDraft] = useState(() => {
    const own = draftOf(source);
    const isNew = offered && !own.tables.some(({ pattern, key }) => pattern === offered.pattern && key === offered.key);
    return isNew ? { ...own, tables: [...own.tables, offered] } : own;
  });
  const [isDeleting, setIsDeleting] = useState(false);
  const save = async (settings: Schema<"SourceSettings">) => {
    const saved = await changeSource(stored.name, settings);
    cache.setQueryData(["sources", saved.name], saved);
    done(`Saved and harvested ${saved.name}`);
    return saved;
  };
  return (
    <>
      {source.state !== "external" && (
        <Card title="Connection">
          <Loaded query={connectors}>
            {(all) => (
              <SettingsForm
                draft={draft}
                onChange={setDraft}
                connector={connectorOf(all, schemeOf(draft.url))}
                stored={stored}
                verb="Save and harvest"
                save={save}
                onSaved={() => navigate(to.source(draft.name.trim()), { replace: draft.name !== stored.name })}
              />
            )}
          </Loaded>
        </Card>
      )}
      <Card title="Delete">
        <Group justify="space-between" gap="sm">
          <Text c="dimmed">Its datasets leave the catalog. Its data is not touched.</Text>
          <Button variant="light" color="red" onClick={() => setIsDeleting(true)}>
            Delete the source
          </Button>
        </Group>
      </Card>
      {isDeleting && (
        <Confirm
          title={`Delete ${source.name}?`}
          verb="Delete"
          onClose={() => setIsDeleting(false)}
          act={async () => {
            await api.DELETE("/v1/sources/{name}", byName(source.name));
            done(`Deleted ${source.name}`);
            await navigate("/sources", { replace: true, state: SETTLED });
            cache.removeQueries({ queryKey: ["sources", source.name] });
          }}
        >
          This takes {counted(source.datasets, "dataset")} out of the catalog, with all tags and descriptions. They do
          not return if the source is added again.
        </Confirm>
      )}
    </>
  );
}
