// The frame that a dataset's page and a gateway view's share.
import { Badge, Group, Tabs, ThemeIcon } from "@mantine/core";
import { type ReactNode, Suspense } from "react";
import { Navigate, useNavigate, useParams } from "react-router";

import { KindIcon, kindName } from "../parts/labels";
import { to } from "../parts/links";
import { Card, Page } from "../parts/Page";
import { Loaded, Loading } from "../parts/states";
import { number } from "../parts/words";
import classes from "./Sheet.module.css";

export interface Tab {
  name: string;
  label: string;
  count?: number;
  /** It takes the aside's room too. */
  isWide?: boolean;
  content: ReactNode;
}

interface SheetProps {
  /** The id or name that the page was opened by. */
  address: string;
  name: string;
  type: string;
  facts?: ReactNode;
  actions: ReactNode;
  /** It stands above every tab. */
  note?: ReactNode;
  tabs: Tab[];
  aside: ReactNode;
}

export function Sheet({ address, name, type, facts, actions, note, tabs, aside }: SheetProps) {
  const { tab: wanted } = useParams();
  const navigate = useNavigate();
  const open = wanted ? tabs.find((tab) => tab.name === wanted) : tabs[0];
  if (!open) return <Navigate to={to.dataset(address)} replace />;
  return (
    <Page
      title={name}
      heading={
        <Group gap={10} wrap="nowrap" component="span">
          <ThemeIcon component="span" variant="light" size={32}>
            <KindIcon type={type} size={18} />
          </ThemeIcon>
          {name}
        </Group>
      }
      description={
        <Group gap="sm" mt={6}>
          <Badge variant="default">{kindName(type)}</Badge>
          {facts}
        </Group>
      }
      actions={actions}
    >
      {note}
      <Tabs
        value={open.name}
        onChange={(tab) => tab && tab !== open.name && navigate(to.dataset(address, tab))}
        // Passing over the preview with an arrow key must not run its query.
        activateTabWithKeyboard={false}
      >
        <Tabs.List aria-label="About this dataset" className={classes.tabs}>
          {tabs.map(({ name, label, count }) => (
            <Tabs.Tab
              key={name}
              value={name}
              rightSection={count ? <span className={classes.count}>{number(count)}</span> : undefined}
            >
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <div className={classes.body} data-wide={open.isWide || undefined}>
          <Tabs.Panel key={open.name} value={open.name} miw={0}>
            <Suspense fallback={<Loading />}>{open.content}</Suspense>
          </Tabs.Panel>
          {!open.isWide && aside}
        </div>
      </Tabs>
    </Page>
  );
}

/** The page, once what it is about has come. */
export function Awaited<T>({ address, ...props }: { address: string } & Parameters<typeof Loaded<T>>[0]) {
  const { data, error } = props.query;
  if (data !== undefined && !error) return props.children(data);
  return (
    <Page title={/^[\da-f-]{36}$/i.test(address) ? "Dataset" : address} back={{ to: "/", label: "Search" }}>
      <Card flush>
        <Loaded {...props} />
      </Card>
    </Page>
  );
}
