import { Anchor, Badge, Checkbox, Group, Text } from "@mantine/core";
import { CalendarDays, Database, Hash, Shield, UserRound } from "lucide-react";
import { memo } from "react";
import { Link } from "react-router";

import type { Schema } from "../api/types";
import { KindIcon, kindName, TagBadges } from "../parts/labels";
import { to } from "../parts/links";
import { bytes, counted } from "../parts/words";
import { Marked } from "./Marked";
import classes from "./Search.module.css";

const MOST_TAGS = 6;

interface HitProps {
  dataset: Schema<"DatasetSummary">;
  words: readonly string[];
  isSelected: boolean;
  onToggle: (id: string, isRange: boolean) => void;
}

export const Hit = memo(function Hit({ dataset, words, isSelected, onToggle }: HitProps) {
  const { id, name, type, source, owner, keywords, security_class } = dataset;
  const about = dataset.description || dataset.comment;
  // The first tag is its type.
  const tags = [...new Set([...dataset.tags.slice(1), ...Object.values(dataset.column_tags).flat()])];
  const days = new Set([dataset.recorded_from, dataset.recorded_until].flatMap((time) => time?.slice(0, 10) ?? []));
  const facts = [
    { label: "Source", Icon: Database, text: source },
    { label: "Owner", Icon: UserRound, text: owner },
    { label: "Recorded", Icon: CalendarDays, text: [...days].join(" to ") },
    { label: "Keywords", Icon: Hash, text: keywords.join(", ") },
  ];
  const size = [
    typeof dataset.rows === "number" && `about ${counted(dataset.rows, "row")}`,
    typeof dataset.bytes === "number" && bytes(dataset.bytes),
  ];
  return (
    <div className={classes.hit} data-selected={isSelected || undefined}>
      <Checkbox
        size="xs"
        mt={8}
        aria-label={`Select ${name}`}
        checked={isSelected}
        onChange={({ nativeEvent }) => onToggle(id, nativeEvent instanceof MouseEvent && nativeEvent.shiftKey)}
      />
      <div className={classes.icon}>
        <KindIcon type={type} />
      </div>
      <div className={classes.body}>
        <Group gap="0 8px" justify="space-between" align="baseline">
          <Anchor component={Link} to={to.dataset(id)} fw={600}>
            <Marked text={name} words={words} />
          </Anchor>
          <Text size="xs" c="dimmed">
            {[kindName(type), ...size].filter(Boolean).join(" · ")}
          </Text>
        </Group>
        {about && (
          <Text lineClamp={2}>
            <Marked text={about} words={words} />
          </Text>
        )}
        <div className={classes.facts}>
          {facts.map(
            ({ label, Icon, text }) =>
              text && (
                <span key={label} className={classes.fact} title={label}>
                  <Icon size={13} role="img" aria-label={label} />
                  <span>
                    <Marked text={text} words={words} />
                  </span>
                </span>
              ),
          )}
          {security_class && (
            <Badge color="orange" leftSection={<Shield size={11} role="img" aria-label="Security class" />}>
              {security_class}
            </Badge>
          )}
          {tags.length > 0 && <TagBadges tags={tags.slice(0, MOST_TAGS)} />}
          {tags.length > MOST_TAGS && <span>and {tags.length - MOST_TAGS} more</span>}
        </div>
      </div>
    </div>
  );
});
