import { Anchor, Badge, Button, Group, Table, Text } from "@mantine/core";
import { Database, Plus, RefreshCw } from "lucide-react";
import { Link } from "react-router";

import { useSources } from "../api/lists";
import { explain } from "../api/problem";
import { Time } from "../parts/labels";
import { to } from "../parts/links";
import { Card, Page } from "../parts/Page";
import { Rows } from "../parts/Rows";
import { Empty, Loaded } from "../parts/states";
import { counted, number } from "../parts/words";
import { useMe } from "../session/me";
import { schemeOf, useConnectors } from "./connectors";
import { HarvestProgress } from "./HarvestProgress";
import { useHarvestEnd, useHarvests } from "./harvests";
import { kindOf } from "./kinds";
import { isGoverned, type Source } from "./source";
import { StateBadge } from "./StateBadge";
import { Stores } from "./Stores";

export function SourcesPage() {
  const { admin } = useMe();
  const sources = useSources();
  const all: Source[] = sources.data ?? [];
  const hasDetails = all.some(isGoverned);
  const harvested = new Set(useHarvests(undefined, admin || hasDetails).data?.map(({ source }) => source));
  const arriving = sources.data ? [...harvested].filter((name) => !all.some((own) => own.name === name)) : [];
  // A listing asks every source whether it is up, so a harvest on a schedule does not cause one.
  useHarvestEnd(arriving.length, sources.refetch);
  const add = admin && (
    <Button component={Link} to="/new-source" leftSection={<Plus size={16} aria-hidden />}>
      Add a source
    </Button>
  );
  const check = hasDetails && (
    <Button
      variant="default"
      leftSection={<RefreshCw size={16} aria-hidden />}
      loading={sources.isFetching}
      onClick={() => sources.refetch()}
    >
      Check again
    </Button>
  );
  const columns = ["Source", "Store", ...(hasDetails ? ["State", "Datasets", "Harvested", "Warnings"] : [])];
  return (
    <Page
      title="Sources"
      description="The databases and files that vlake reads where they are."
      actions={
        all.length > 0 && (
          <>
            {check}
            {add}
          </>
        )
      }
    >
      {arriving.map((name) => (
        <HarvestProgress key={name} source={name} />
      ))}
      <Card flush>
        <Loaded query={sources}>
          {() =>
            all.length ? (
              <Rows label="Sources" columns={columns} minWidth={hasDetails ? 760 : 0}>
                {all.map((source) => (
                  <Row
                    key={source.id}
                    source={source}
                    hasDetails={hasDetails}
                    isHarvested={harvested.has(source.name)}
                  />
                ))}
              </Rows>
            ) : (
              <Empty icon={Database} title={admin ? "No sources yet" : "No sources that you may see"} action={add}>
                {admin
                  ? "Add a database or a folder of files, and its tables appear in the catalog."
                  : "A source is listed once a policy lets you see one of its datasets."}
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {admin && sources.data && <Stores sources={all} />}
    </Page>
  );
}

function Row({ source, hasDetails, isHarvested }: { source: Source; hasDetails: boolean; isHarvested: boolean }) {
  const connectors = useConnectors().data;
  const scheme = schemeOf(source.url ?? "");
  const kind = scheme ? kindOf(scheme, connectors) : undefined;
  const Icon = kind?.icon ?? Database;
  return (
    <Table.Tr>
      <Table.Td>
        <Group gap="sm" wrap="nowrap">
          <Icon size={18} aria-hidden color="var(--mantine-color-dimmed)" style={{ flex: "none" }} />
          <div>
            <Anchor component={Link} to={to.source(source.name)} fw={600}>
              {source.name}
            </Anchor>
            {kind && (
              <Text size="xs" c="dimmed">
                {kind.label}
                {source.role === "output" && ", output"}
              </Text>
            )}
          </div>
        </Group>
      </Table.Td>
      <Table.Td>{source.store}</Table.Td>
      {isGoverned(source) ? (
        <>
          <Table.Td maw={360}>
            <StateBadge state={source.state} />
            {source.error && (
              <Text size="xs" c="dimmed" mt={2} style={{ overflowWrap: "anywhere" }}>
                {explain(source.error)}
              </Text>
            )}
          </Table.Td>
          <Table.Td>{number(source.datasets)}</Table.Td>
          <Table.Td>
            {isHarvested ? (
              <Badge>Harvesting</Badge>
            ) : source.harvested_at ? (
              <Time at={source.harvested_at} />
            ) : (
              "Never"
            )}
          </Table.Td>
          <Table.Td>
            {source.warnings.length ? (
              <Badge color="yellow" miw="max-content">
                {counted(source.warnings.length, "warning")}
              </Badge>
            ) : (
              <Text c="dimmed">None</Text>
            )}
          </Table.Td>
        </>
      ) : (
        hasDetails && (
          <Table.Td colSpan={4} c="dimmed">
            Only its stewards are told more
          </Table.Td>
        )
      )}
    </Table.Tr>
  );
}
