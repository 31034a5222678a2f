import { AppShell, Burger, Button, Group, Progress, Stack, Text } from "@mantine/core";
import { useDisclosure, useMediaQuery } from "@mantine/hooks";
import {
  Database,
  Inbox,
  type LucideIcon,
  ReceiptText,
  Search,
  ShieldCheck,
  SquareTerminal,
  Tags,
  Users,
} from "lucide-react";
import { useEffect, useRef } from "react";
import { Link, Outlet, ScrollRestoration, useLocation, useNavigation } from "react-router";

import { AccountMenu } from "./AccountMenu";
import classes from "./Frame.module.css";
import { Logo } from "./Logo";

interface Section {
  label: string;
  icon: LucideIcon;
  /** The first parts of its pages' paths. It links to the first. */
  paths: string[];
}

const GROUPS: Record<string, Section[]> = {
  Data: [
    { label: "Search", icon: Search, paths: ["", "datasets"] },
    { label: "Query", icon: SquareTerminal, paths: ["sql", "sparql", "templates"] },
    { label: "Sources", icon: Database, paths: ["sources", "new-source"] },
  ],
  Governance: [
    { label: "Policies", icon: ShieldCheck, paths: ["policies", "new-policy"] },
    { label: "Users", icon: Users, paths: ["users"] },
    { label: "Tags", icon: Tags, paths: ["tags"] },
    { label: "Suggestions", icon: Inbox, paths: ["suggestions"] },
    { label: "Receipts", icon: ReceiptText, paths: ["receipts"] },
  ],
};

export function Frame() {
  const [isOpen, { toggle, close }] = useDisclosure();
  const isWide = useMediaQuery("(min-width: 62em)", undefined, { getInitialValueInEffect: false });
  const here = useLocation().pathname.split("/")[1] ?? "";
  const isBusy = useNavigation().state === "loading";
  const main = useRef<HTMLElement>(null);
  // A new page takes the focus, unless it has put it in a field of its own.
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [here]);
  return (
    <AppShell
      header={{ height: 52, collapsed: isWide }}
      navbar={{ width: 208, breakpoint: "md", collapsed: { mobile: !isOpen } }}
      transitionDuration={0}
    >
      <Button className={classes.skip} onClick={() => main.current?.focus()}>
        Skip to the page
      </Button>
      {isBusy && (
        <Progress className={classes.busy} value={100} size={3} radius={0} animated aria-label="Opening the page" />
      )}
      {!isWide && (
        <AppShell.Header>
          <Group h="100%" px="md">
            <Burger size="sm" opened={isOpen} onClick={toggle} aria-label="Menu" aria-expanded={isOpen} />
            <Logo />
          </Group>
        </AppShell.Header>
      )}
      <AppShell.Navbar p="sm" aria-label="Sections" inert={!isWide && !isOpen}>
        <AppShell.Section visibleFrom="md" px={8} py={6}>
          <Logo />
        </AppShell.Section>
        <AppShell.Section grow style={{ overflowY: "auto" }}>
          {Object.entries(GROUPS).map(([group, sections]) => (
            <Stack key={group} gap={2} mt="md" p={2}>
              <Text c="dimmed" size="xs" fw={600} px={10} pb={4}>
                {group}
              </Text>
              {sections.map(({ label, icon: Icon, paths }) => (
                <Link
                  key={label}
                  to={`/${paths[0]}`}
                  className={classes.link}
                  aria-current={paths.includes(here) ? "page" : undefined}
                  onClick={close}
                >
                  <Icon size={17} aria-hidden />
                  {label}
                </Link>
              ))}
            </Stack>
          ))}
        </AppShell.Section>
        <AccountMenu />
      </AppShell.Navbar>
      <AppShell.Main ref={main} tabIndex={-1} className={classes.main} inert={!isWide && isOpen}>
        <Outlet />
      </AppShell.Main>
      <ScrollRestoration getKey={({ pathname }) => pathname} storageKey="vlake.scroll" />
    </AppShell>
  );
}
