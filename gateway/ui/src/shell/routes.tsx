import { Button } from "@mantine/core";
import { Compass, Unplug } from "lucide-react";
import type { ComponentType } from "react";
import { createBrowserRouter, Link, useRouteError } from "react-router";

import { Page } from "../parts/Page";
import { Empty, Failure, Loading } from "../parts/states";
import { SearchPage } from "../search/SearchPage";
import { Gate } from "../session/Gate";
import { Frame } from "./Frame";

/** Every page but the first is fetched when it is opened. */
function page<Name extends string>(path: string, name: Name, load: () => Promise<Record<Name, ComponentType>>) {
  return { path, lazy: async () => ({ Component: (await load())[name] }), hydrateFallbackElement: <Loading /> };
}

const pages = [
  { index: true, Component: SearchPage },
  page("datasets/:dataset/:tab?", "DatasetPage", () => import("../dataset/DatasetPage")),
  page("sql", "SqlPage", () => import("../workbench/SqlPage")),
  page("sparql", "SparqlPage", () => import("../workbench/SparqlPage")),
  page("templates/:name?", "TemplatesPage", () => import("../workbench/TemplatesPage")),
  page("sources", "SourcesPage", () => import("../sources/SourcesPage")),
  page("new-source", "NewSourcePage", () => import("../sources/NewSourcePage")),
  page("sources/:name/:tab?", "SourcePage", () => import("../sources/SourcePage")),
  page("users", "UsersPage", () => import("../governance/users/UsersPage")),
  page("policies", "PoliciesPage", () => import("../governance/policies/PoliciesPage")),
  page("new-policy", "PolicyPage", () => import("../governance/policies/PolicyPage")),
  page("policies/:name", "PolicyPage", () => import("../governance/policies/PolicyPage")),
  page("tags", "TagsPage", () => import("../governance/tags/TagsPage")),
  page("suggestions", "SuggestionsPage", () => import("../governance/suggestions/SuggestionsPage")),
  page("receipts/:id?", "ReceiptsPage", () => import("../governance/receipts/ReceiptsPage")),
  { path: "*", Component: Nowhere },
];

function Nowhere() {
  return (
    <Page title="No such page">
      <Empty
        icon={Compass}
        title="Nothing is at this address"
        action={
          <Button component={Link} to="/">
            Search the catalog
          </Button>
        }
      />
    </Page>
  );
}

/** How Chromium and Firefox, Safari and Vite say that a script or a style sheet did not come. */
const NOT_FETCHED = /dynamically imported module|Importing a module script failed|Unable to preload/;

function Broken() {
  const error = useRouteError();
  if (error instanceof Error && NOT_FETCHED.test(error.message)) {
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Page title="This page could not be fetched">
        <div role="alert">
          <Empty icon={Unplug} color="red" title="The gateway cannot be reached, or has been upgraded" action={reload}>
            Check that it runs, and then reload.
          </Empty>
        </div>
      </Page>
    );
  }
  return (
    <Page title="This page failed">
      <Failure error={error} retry={() => location.reload()} />
    </Page>
  );
}

export function router() {
  const root = (
    <Gate>
      <Frame />
    </Gate>
  );
  return createBrowserRouter([{ element: root, children: [{ ErrorBoundary: Broken, children: pages }] }], {
    basename: import.meta.env.BASE_URL,
  });
}
