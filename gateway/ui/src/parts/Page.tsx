import { Anchor, Box, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

interface PageProps {
  title: string;
  /** What stands in the heading, if that is more than the title. */
  heading?: ReactNode;
  description?: ReactNode;
  back?: { to: string; label: string };
  actions?: ReactNode;
  /** As wide as the window. */
  wide?: boolean;
  children: ReactNode;
}

/** A page's margins, its one `h1`, and the window's title. */
export function Page({ title, heading, description, back, actions, wide, children }: PageProps) {
  useDocumentTitle(`${title} · vlake`);
  return (
    <Stack px={{ base: "md", md: "xl" }} py="lg" maw={wide ? undefined : 1280} mx="auto">
      <Group justify="space-between" align="flex-end" gap="sm">
        <Box miw={0} flex="1 1 320px">
          {back && (
            <Anchor
              component={Link}
              to={back.to}
              c="dimmed"
              display="inline-flex"
              mb={4}
              style={{ alignItems: "center" }}
            >
              <ChevronLeft size={15} aria-hidden />
              {back.label}
            </Anchor>
          )}
          <Title order={1} style={{ overflowWrap: "anywhere" }}>
            {heading ?? title}
          </Title>
          {description && (
            <Text component="div" c="dimmed" mt={2}>
              {description}
            </Text>
          )}
        </Box>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}

interface CardProps {
  title?: ReactNode;
  actions?: ReactNode;
  /** The content reaches the edges, as a table does. */
  flush?: boolean;
  children: ReactNode;
}

/** A bordered part of a page, with an `h2`. */
export function Card({ title, actions, flush, children }: CardProps) {
  return (
    <Paper withBorder miw={0} style={{ overflow: "clip" }}>
      {(title || actions) && (
        <Group
          justify="space-between"
          px="md"
          py="xs"
          mih={48}
          gap="xs"
          style={{ borderBottom: "1px solid var(--vlake-line)" }}
        >
          {title && (
            <Title order={2} size="h3">
              {title}
            </Title>
          )}
          {actions && <Group gap="xs">{actions}</Group>}
        </Group>
      )}
      <Box p={flush ? 0 : "md"}>{children}</Box>
    </Paper>
  );
}
