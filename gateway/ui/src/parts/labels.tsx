// Small things that read the same on every page.
import { Anchor, Badge, Group } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { Box, File, FileSpreadsheet, Layers, type LucideIcon, Table2, Tag, View, Waypoints } from "lucide-react";
import { Link } from "react-router";

import { to } from "./links";
import { ago, moment } from "./words";

const KINDS: Record<string, LucideIcon> = {
  table: Table2,
  partitioned_table: Layers,
  partition: Layers,
  view: View,
  gateway_view: View,
  materialized_view: View,
  tabular_file: FileSpreadsheet,
  graph: Waypoints,
  raw_file: File,
};

/** A dataset's type, such as `tabular_file`, in words. */
export const kindName = (type: string): string => type.replaceAll("_", " ");

export function KindIcon({ type, size = 16 }: { type: string; size?: number }) {
  const Icon = KINDS[type] ?? Box;
  return <Icon size={size} aria-hidden style={{ flex: "none" }} />;
}

export function DatasetLink({ name, id }: { name: string; id?: string }) {
  return (
    <Anchor component={Link} to={to.dataset(id ?? name)} inherit style={{ overflowWrap: "anywhere" }}>
      {name}
    </Anchor>
  );
}

export function TagBadges({ tags }: { tags?: readonly string[] | null }) {
  return (
    <Group gap={4}>
      {tags?.map((tag) => (
        <Badge key={tag} color="violet" leftSection={<Tag size={11} aria-hidden />}>
          {tag}
        </Badge>
      ))}
    </Group>
  );
}

export function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={moment(at)} style={{ whiteSpace: "nowrap" }}>
      {ago(at)}
    </time>
  );
}

/** Says that a change was made. */
export function done(message: string): void {
  notifications.show({ message, color: "green", role: "status" });
}
