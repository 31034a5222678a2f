import { Alert, Anchor, Button, Code, SimpleGrid, Stack, Text } from "@mantine/core";
import { Unplug } from "lucide-react";
import { Link } from "react-router";

import { explain } from "../api/problem";
import type { Schema } from "../api/types";
import { type Fact, Facts } from "../parts/Facts";
import { Time } from "../parts/labels";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { counted } from "../parts/words";
import { connectorOf, schemeOf, useConnectors } from "./connectors";
import { kindOf } from "./kinds";
import { type Governed, useSource } from "./source";
import { SourceWarnings } from "./SourceWarnings";

const STATES: Record<string, string> = {
  busy: "All of its connections are in use, so it was not asked whether it is up.",
  external: "It holds only descriptions of data that is elsewhere, and is not harvested or queried.",
};
const FITS: Record<string, string> = {
  exact: "Applied by the source",
  superset: "Narrow the read, and are checked again in the gateway",
  no: "Applied in the gateway",
};

export function Overview({ source }: { source: Governed }) {
  const connectors = useConnectors().data;
  const { refetch, isFetching } = useSource(source.name);
  const scheme = schemeOf(source.url);
  const capabilities = connectorOf(connectors, scheme)?.capabilities;
  const { harvest_every: every } = source.options;
  const about: Fact[] = [
    ["Kind", scheme && kindOf(scheme, connectors).label],
    ["URL", scheme && source.url],
    ["User", source.user],
    ["Default schema", source.default_schema],
    [
      "Holds",
      <Anchor component={Link} to={to.source(source.name, "datasets")}>
        {counted(source.datasets, "dataset")}
      </Anchor>,
    ],
    ["Last harvest", source.harvested_at && <Time at={source.harvested_at} />],
    ["Schedule", scheme && (every ? `Every ${every}` : "Harvested only on request")],
  ];
  const options: Fact[] = [
    ...source.secrets.map((key): Fact => [key, "Stored"]),
    ...Object.entries(source.options).map(([key, value]): Fact => [
      key,
      <Text ff="monospace" lineClamp={value.includes("\n") ? 1 : undefined}>
        {value}
      </Text>,
    ]),
  ];
  return (
    <>
      {source.error && (
        <Alert color="red" title="This source is down" icon={<Unplug size={18} />}>
          <Text style={{ overflowWrap: "anywhere" }}>{explain(source.error)}</Text>
          <Button variant="default" size="xs" mt="xs" loading={isFetching} onClick={() => refetch()}>
            Check again
          </Button>
        </Alert>
      )}
      {STATES[source.state] && (
        <Alert color="gray" role="status">
          {STATES[source.state]}
        </Alert>
      )}
      <SourceWarnings source={source} />
      <SimpleGrid cols={{ base: 1, md: 2 }} style={{ alignItems: "start" }}>
        <Stack miw={0}>
          <Card title="About">
            <Facts layout="beside" facts={about} />
          </Card>
          {options.length > 0 && (
            <Card title="Options">
              <Facts layout="beside" facts={options} />
            </Card>
          )}
        </Stack>
        {capabilities && <Capabilities capabilities={capabilities} isPushed={source.options.pushdown !== "false"} />}
      </SimpleGrid>
    </>
  );
}

function Capabilities({ capabilities: own, isPushed }: { capabilities: Schema<"Capabilities">; isPushed: boolean }) {
  const facts: Fact[] = [
    ["Connector", own.name],
    ["Filters on the key", FITS[own.key_filters]],
    ["Other filters", FITS[own.other_filters]],
    ["Limits on rows", FITS[own.limit ? "exact" : "no"]],
    ["Parallel reads", own.splits ?? "None"],
  ];
  return (
    <Card title="Capabilities">
      <Stack gap="sm">
        <Facts layout="beside" facts={facts} />
        {!isPushed && (
          <Text c="dimmed">These are the connector&apos;s. This source has the option pushdown turned off.</Text>
        )}
        {own.types.length > 0 && (
          <details>
            <summary style={{ cursor: "pointer" }}>Its types, and what they are in SQL</summary>
            <Stack mt="sm">
              <Facts
                layout="beside"
                facts={own.types.map(({ native_type, type }) => [native_type, <Code>{type}</Code>])}
              />
            </Stack>
          </details>
        )}
      </Stack>
    </Card>
  );
}
