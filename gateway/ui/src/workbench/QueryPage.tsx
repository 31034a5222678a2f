import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import { NavLink } from "react-router";

import { Page } from "../parts/Page";
import classes from "./Workbench.module.css";

const TABS = { sql: "SQL", sparql: "SPARQL", templates: "Templates" };

/** The heading and the tabs that the three pages share. */
export function QueryPage({ tab, children }: { tab: keyof typeof TABS; children: ReactNode }) {
  return (
    <Page title={TABS[tab]} heading="Query" wide>
      <Group component="nav" aria-label="Ways to query" gap={0} className={classes.tabs}>
        {Object.entries(TABS).map(([path, label]) => (
          <NavLink key={path} to={`/${path}`} className={classes.tab}>
            {label}
          </NavLink>
        ))}
      </Group>
      {children}
    </Page>
  );
}
