import { Anchor, Badge, Button, Code, Group, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Pencil } from "lucide-react";
import { Link } from "react-router";

import type { Schema } from "../api/types";
import { type Fact, Facts } from "../parts/Facts";
import { TagBadges, Time } from "../parts/labels";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { More, useFirst } from "../parts/Rows";
import { bytes, counted, number } from "../parts/words";
import { AboutForm } from "./AboutForm";
import { mayLabel } from "./CurationForm";

const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

/** In UTC, as reports and searches take a date. */
function period({ recorded_from: from, recorded_until: until }: Schema<"Dataset">): string | undefined {
  if (from && until) return days.formatRange(new Date(from), new Date(until));
  if (from) return `From ${days.format(new Date(from))}`;
  return until ? `Until ${days.format(new Date(until))}` : undefined;
}

function size(dataset: Schema<"Dataset">): string {
  const rows = typeof dataset.rows === "number" && `About ${counted(dataset.rows, "row")}`;
  return [rows, typeof dataset.bytes === "number" && bytes(dataset.bytes)].filter(Boolean).join(" · ");
}

export function About({ dataset }: { dataset: Schema<"Dataset"> }) {
  const [isEditing, { open, close }] = useDisclosure();
  const { owner, keywords, security_class, location, signals = [] } = dataset;
  // The first tag is the dataset's type.
  const tags = dataset.tags.slice(1);
  const edit = mayLabel(dataset) && (
    <Button variant="default" size="xs" leftSection={<Pencil size={13} aria-hidden />} onClick={open}>
      Edit
    </Button>
  );
  const facts: Fact[] = [
    ["Description", dataset.description, "Nobody has described it yet."],
    ["The source's comment", dataset.comment],
    [
      "Owner",
      owner && (
        <Anchor component={Link} to={to.search({ owner })}>
          {owner}
        </Anchor>
      ),
      "None",
    ],
    ["Tags", tags.length > 0 && <TagBadges tags={tags} />, "None"],
    [
      "Keywords",
      keywords.length > 0 && (
        <Group gap={4}>
          {keywords.map((keyword) => (
            <Badge key={keyword} color="gray" title={keyword}>
              {keyword}
            </Badge>
          ))}
        </Group>
      ),
    ],
    ["Security class", security_class && <Badge color="orange">{security_class}</Badge>],
    ["Size", size(dataset)],
    ["Content type", dataset.media_type],
    ["Recorded", period(dataset)],
    ["Location", location && <Code>{location}</Code>],
    ["Store", dataset.store],
    ["Last changed", <Time at={dataset.modified_at} />],
    [`Signals (${number(signals.length)})`, signals.length > 0 && <Signals signals={signals} />],
  ];
  return (
    <aside aria-label="About">
      <Card title="About" actions={edit}>
        <Facts layout="column" facts={facts} />
      </Card>
      {isEditing && <AboutForm dataset={dataset} onClose={close} />}
    </aside>
  );
}

function Signals({ signals }: { signals: Schema<"Signal">[] }) {
  const [shown, more] = useFirst(signals, 15);
  return (
    <Stack gap={2}>
      {shown.map(({ name, concepts }) => (
        <Group key={name} gap="0 8px">
          <Anchor component={Link} to={to.search({ signal: name })}>
            {name}
          </Anchor>
          <Text size="xs" c="dimmed">
            {concepts.join(", ")}
          </Text>
        </Group>
      ))}
      <More query={more} />
    </Stack>
  );
}
