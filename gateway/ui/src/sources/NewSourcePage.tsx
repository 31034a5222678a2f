import { Button, Group, Radio, SimpleGrid, Text } from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";

import { api, body } from "../api/client";
import type { Schema } from "../api/types";
import { to } from "../parts/links";
import { Card, Page } from "../parts/Page";
import { Loaded, NotPermitted } from "../parts/states";
import { useParam } from "../parts/useParam";
import { counted } from "../parts/words";
import { useMe } from "../session/me";
import { type Connector, connectorOf, SCHEME, schemeOf, useConnectors } from "./connectors";
import { draftOf } from "./draft";
import { families, schemeLike } from "./kinds";
import { Reviews } from "./Reviews";
import { SettingsForm } from "./SettingsForm";
import { SourceDatasets } from "./SourceDatasets";
import classes from "./sources.module.css";
import { SourceWarnings } from "./SourceWarnings";

const back = { to: "/sources", label: "Sources" };

export function NewSourcePage() {
  const { admin } = useMe();
  const connectors = useConnectors();
  const [added, setAdded] = useState<Schema<"Registered">>();
  if (added) return <Added source={added} onAnother={() => setAdded(undefined)} />;
  return (
    <Page
      title="Add a source"
      back={back}
      description="vlake reads its schema into the catalog. The data stays where it is."
    >
      {admin ? (
        <Loaded query={connectors}>{(all) => <NewSource connectors={all} onAdded={setAdded} />}</Loaded>
      ) : (
        <NotPermitted>Only an administrator can add a source.</NotPermitted>
      )}
    </Page>
  );
}

function NewSource({
  connectors,
  onAdded,
}: {
  connectors: Connector[];
  onAdded: (source: Schema<"Registered">) => void;
}) {
  const [picked, setPicked] = useParam("connector");
  const [draft, setDraft] = useState(draftOf);
  const connector = connectorOf(connectors, schemeOf(draft.url) ?? picked);
  const choices = families(connectors);
  const pick = (first: string) => {
    const family = choices.find(({ schemes }) => schemes[0] === first);
    const scheme = schemeLike(family?.schemes ?? [], schemeOf(draft.url)) ?? first;
    setPicked(scheme);
    setDraft({ ...draft, url: draft.url.replace(SCHEME, `${scheme}://`) });
  };
  return (
    <>
      <Card title="Connector">
        <Radio.Group
          aria-label="Connector"
          value={choices.find(({ schemes }) => connector && schemes.includes(connector.scheme))?.schemes[0] ?? null}
          onChange={pick}
        >
          <SimpleGrid cols={{ base: 2, sm: 3, lg: 5 }} spacing="xs">
            {choices.map(({ label, icon: Icon, schemes }) => (
              <Radio.Card key={schemes[0]} value={schemes[0]} className={classes.connector}>
                <Group gap="sm" wrap="nowrap" component="span">
                  <Icon size={20} aria-hidden color="var(--mantine-color-lake-light-color)" style={{ flex: "none" }} />
                  <span>
                    <Text span display="block" fw={600}>
                      {label}
                    </Text>{" "}
                    <Text span display="block" size="xs" c="dimmed">
                      {schemes.map((scheme) => `${scheme}://`).join(" ")}
                    </Text>
                  </span>
                </Group>
              </Radio.Card>
            ))}
          </SimpleGrid>
        </Radio.Group>
      </Card>
      <Card title="Connection">
        <SettingsForm
          draft={draft}
          onChange={setDraft}
          connector={connector}
          verb="Add the source"
          save={async (settings) => onAdded(await body(api.POST("/v1/sources", { body: settings })))}
        />
      </Card>
    </>
  );
}

function Added({ source, onAnother }: { source: Schema<"Registered">; onAnother: () => void }) {
  const actions = (
    <>
      <Button variant="default" onClick={onAnother}>
        Add another
      </Button>
      <Button component={Link} to={to.source(source.name)} autoFocus>
        Open the source
      </Button>
    </>
  );
  const found = `Its harvest found ${counted(source.datasets, "dataset")}. Other users see them where a policy allows it.`;
  return (
    <Page title={`Added ${source.name}`} back={back} description={found} actions={actions}>
      <SourceWarnings source={source} />
      <SourceDatasets source={source.name} limit={10} />
      <Reviews reviews={source.reviews} source={source.name} />
    </Page>
  );
}
