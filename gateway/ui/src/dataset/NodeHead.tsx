import { Anchor, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";

interface NodeHeadProps {
  icon: ReactNode;
  name: string;
  /** It is what the page is about. */
  isHere?: boolean;
  to?: string;
}

/** The first line of a dataset in a diagram. A long name loses its beginning, which its neighbours share. */
export function NodeHead({ icon, name, isHere, to }: NodeHeadProps) {
  const text = { truncate: "start", fz: 13, fw: 600, title: name, children: <bdi>{name}</bdi> } as const;
  return (
    <Group
      h={32}
      px={10}
      gap={6}
      wrap="nowrap"
      bg={isHere ? "var(--mantine-primary-color-light)" : undefined}
      c={isHere ? "var(--mantine-primary-color-light-color)" : undefined}
      style={{ borderBottom: "1px solid var(--vlake-line)" }}
    >
      {icon}
      {to && !isHere ? <Anchor component={Link} to={to} {...text} /> : <Text {...text} />}
    </Group>
  );
}
