import { Button, Group } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { History, RefreshCw } from "lucide-react";
import { useNavigate, useParams } from "react-router";

import { cache } from "../api/cache";
import { api, body, byName } from "../api/client";
import { usePages } from "../api/pages";
import { to } from "../parts/links";
import { Card, Page } from "../parts/Page";
import { More } from "../parts/Rows";
import { SchemaChanges } from "../parts/SchemaChanges";
import { Empty, Failure, FormError, Loaded, Loading, NotPermitted } from "../parts/states";
import { Tabbed } from "../parts/Tabbed";
import { useMe } from "../session/me";
import { HarvestOutcome } from "./HarvestOutcome";
import { HarvestProgress } from "./HarvestProgress";
import { useHarvestEnd, useHarvests } from "./harvests";
import { Overview } from "./Overview";
import { isGoverned, type Source, useSource } from "./source";
import { SourceDatasets } from "./SourceDatasets";
import { SourceSettings } from "./SourceSettings";
import { StateBadge } from "./StateBadge";

const back = { to: "/sources", label: "Sources" };

export function SourcePage() {
  const { name = "", tab } = useParams();
  const source = useSource(name);
  // A refetch that fails leaves the page, and so what is typed in it.
  if (source.data) return <Shown key={source.data.id} source={source.data} tab={tab} error={source.error} />;
  return (
    <Page title={name} back={back}>
      {source.error ? <Failure error={source.error} retry={source.refetch} /> : <Loading />}
    </Page>
  );
}

function Shown({ source, tab: asked, error }: { source: Source; tab?: string; error: unknown }) {
  const { admin } = useMe();
  const navigate = useNavigate();
  const { name } = source;
  const governed = isGoverned(source) ? source : undefined;
  const canHarvest = !!governed && governed.state !== "external";
  const harvests = useHarvests(undefined, canHarvest);
  const harvest = useMutation({
    mutationFn: () => body(api.POST("/v1/sources/{name}/harvest", byName(name))),
    // Until the next poll, it would pass for someone else's.
    onSettled: () => harvests.refetch(),
  });
  const running = harvests.data?.filter((own) => own.source === name).length ?? 0;
  useHarvestEnd(running, () => cache.invalidateQueries({ queryKey: ["sources", name] }, { cancelRefetch: false }));

  const tabs = new Map([
    ...(governed ? [["overview", "Overview"] as const] : []),
    ["datasets", "Datasets"],
    ...(canHarvest ? [["changes", "Schema changes"] as const] : []),
    ...(admin ? [["settings", "Settings"] as const] : []),
  ]);
  const first = governed ? "overview" : "datasets";
  const tab = [...tabs.keys()].find((own) => own === asked) ?? first;
  const heading = (
    <Group component="span" gap="sm">
      {name} {governed && <StateBadge state={governed.state} />}
    </Group>
  );
  const actions = canHarvest && (
    <Button
      variant={tab === "settings" ? "default" : "filled"}
      leftSection={<RefreshCw size={16} aria-hidden />}
      loading={harvest.isPending}
      onClick={() => harvest.mutate()}
    >
      Harvest now
    </Button>
  );
  return (
    <Page
      title={name}
      heading={heading}
      back={back}
      description={`Store: ${source.store} · Role: ${source.role}`}
      actions={actions}
    >
      {harvest.isPending && <HarvestProgress source={name} askedAt={harvest.submittedAt} />}
      {!harvest.isPending && running > 0 && tab !== "settings" && <HarvestProgress source={name} />}
      <FormError error={harvest.error ?? error} />
      {harvest.data && <HarvestOutcome source={name} harvest={harvest.data} onClose={harvest.reset} />}
      <Tabbed
        tabs={[...tabs].map(([value, label]) => ({ value, label }))}
        open={tab}
        onChange={(next) => navigate(to.source(name, next === first ? undefined : next))}
      >
        {asked === "settings" && !admin && <NotPermitted>Only an administrator can change a source.</NotPermitted>}
        {tab === "overview" && governed && <Overview source={governed} />}
        {tab === "datasets" && <SourceDatasets source={name} />}
        {tab === "changes" && <Changes name={name} />}
        {tab === "settings" && governed && <SourceSettings source={governed} />}
      </Tabbed>
    </Page>
  );
}

function Changes({ name }: { name: string }) {
  const changes = usePages(["sources", name, "changes"], (cursor, signal) =>
    api.GET("/v1/sources/{name}/changes", { params: { path: { name }, query: { cursor, limit: 50 } }, signal }),
  );
  return (
    <Card flush>
      <Loaded query={changes}>
        {(items) =>
          items.length ? (
            <SchemaChanges changes={items} named />
          ) : (
            <Empty icon={History} title="No schema changes">
              Each harvest after the first records the tables and columns that differ, and what that breaks.
            </Empty>
          )
        }
      </Loaded>
      <More query={changes} />
    </Card>
  );
}
