import { Alert, Badge, Button, Grid, Group, Stack, Text } from "@mantine/core";
import { History, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { useNavigate } from "react-router";

import { api, body, byName } from "../../api/client";
import { conflict, requireUnused } from "../../api/guards";
import { done } from "../../parts/labels";
import { LeaveGuard, SETTLED } from "../../parts/LeaveGuard";
import { to } from "../../parts/links";
import { Card, Page } from "../../parts/Page";
import { Warnings } from "../../parts/states";
import { ChangeDialog } from "../preview/ChangeDialog";
import { Impacts } from "../preview/Impacts";
import { usePreview } from "../preview/usePreview";
import { toDraft, toPolicy } from "./draft";
import type { Policy } from "./policy";
import { PolicyForm } from "./PolicyForm";
import { Sentence, ValidityBadge } from "./Sentence";
import { ViewAs } from "./ViewAs";

export const BACK = { to: "/policies", label: "Policies" };

const isSame = (one: Policy, other: Policy) => JSON.stringify(one) === JSON.stringify(other);

/** Refuses to replace any policy but the version that the form began with. */
async function requireUnchanged(name: string, version: string | undefined): Promise<void> {
  const lookUp = body(api.GET("/v1/policies/{name}", byName(name)));
  if (!version) return requireUnused("policy", name, lookUp);
  if ((await lookUp).version !== version) {
    throw conflict("this policy has been changed since you opened it; reload the page to see it as it now is");
  }
}

/** `first` is a saved policy, or the beginning of a new one. */
export function PolicyEditor({ first }: { first: Policy }) {
  const navigate = useNavigate();
  const form = useRef<HTMLFormElement>(null);
  const [base, setBase] = useState(first);
  const [draft, setDraft] = useState(() => toDraft(first));
  const [tried, setTried] = useState<Policy>();
  const [dialog, setDialog] = useState<"save" | "delete">();

  const { name } = draft;
  const policy = toPolicy(draft);
  const isNew = !base.version;
  const isEdited = !isSame(policy, toPolicy(toDraft(base)));
  const proposal = tried && { policies: { [tried.name ?? ""]: tried } };
  const check = () => requireUnchanged(tried?.name ?? name, base.version);
  const preview = usePreview(proposal, check);
  const isStale = tried && !isSame(tried, policy);

  function tryOut() {
    if (!form.current?.reportValidity()) return;
    if (tried && !isStale) void preview.refetch();
    else setTried(policy);
  }

  async function save() {
    await check();
    const saved = await body(api.PUT("/v1/policies/{name}", { ...byName(name), body: policy }));
    done(`Saved the policy ${name}`);
    setTried(undefined);
    setBase(saved);
    setDraft(toDraft(saved));
    if (isNew) await navigate(to.policy(name), { replace: true, state: SETTLED });
  }

  async function remove() {
    await api.DELETE("/v1/policies/{name}", byName(name));
    done(`Deleted the policy ${name}`);
    await navigate(BACK.to, { replace: true, state: SETTLED });
  }

  const close = () => setDialog(undefined);
  const deletion = !isNew && (
    <Button variant="default" leftSection={<Trash2 size={15} aria-hidden />} onClick={() => setDialog("delete")}>
      Delete
    </Button>
  );
  return (
    <Page title={isNew ? "New policy" : name} back={BACK} actions={deletion}>
      <Warnings warnings={base.warnings} />
      <form
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          setTried(policy);
          setDialog("save");
        }}
      >
        <Grid>
          <Grid.Col span={{ base: 12, lg: 7 }}>
            <PolicyForm isNew={isNew} draft={draft} change={(part) => setDraft((old) => ({ ...old, ...part }))} />
          </Grid.Col>
          <Grid.Col span={{ base: 12, lg: 5 }}>
            <Stack pos="sticky" top={16}>
              <Card
                title="In words"
                actions={
                  <>
                    <ValidityBadge policy={policy} />
                    {isEdited && <Badge color="yellow">Not saved</Badge>}
                  </>
                }
              >
                <Sentence policy={policy} size="md" />
                <Group gap="xs" mt="md">
                  <Button type="submit">Review and save</Button>
                  <Button variant="default" onClick={tryOut}>
                    Preview
                  </Button>
                </Group>
              </Card>
              <Card title="What would change">
                {isStale && (
                  <Alert color="yellow" role="status" icon={<History size={18} />} mb="sm">
                    The form has changed since this preview. Preview it again.
                  </Alert>
                )}
                {tried ? (
                  <Impacts preview={preview} />
                ) : (
                  <Text c="dimmed">
                    A preview lists the datasets, views and recent queries that would break, narrow or widen, and for
                    whom. It stores nothing and reads no data.
                  </Text>
                )}
              </Card>
            </Stack>
          </Grid.Col>
        </Grid>
      </form>
      <ViewAs key={base.version} on={policy.on} isUnsaved={isNew || isEdited} />
      {isEdited && <LeaveGuard what="policy" />}
      {dialog === "save" && (
        <ChangeDialog
          title={`Save ${name}?`}
          verb="Save the policy"
          proposal={proposal}
          check={check}
          act={save}
          onClose={close}
        >
          <Sentence policy={policy} />
        </ChangeDialog>
      )}
      {dialog === "delete" && (
        <ChangeDialog
          title={`Delete ${name}?`}
          verb="Delete the policy"
          isDestructive
          proposal={{ policies: { [name]: null } }}
          act={remove}
          onClose={close}
        >
          <Sentence policy={base} />
        </ChangeDialog>
      )}
    </Page>
  );
}
