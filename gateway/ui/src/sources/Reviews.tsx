import { Anchor, Group, Text } from "@mantine/core";
import { Link } from "react-router";

import { explain } from "../api/problem";
import type { Schema } from "../api/types";
import { DatasetLink, TagBadges } from "../parts/labels";
import { to } from "../parts/links";
import { Card } from "../parts/Page";
import { Few } from "./Few";

/** What a harvest has left for a steward to decide. */
export function Reviews({ reviews, source }: { reviews: Schema<"Review">[]; source: string }) {
  if (!reviews.length) return null;
  const link = (
    <Anchor component={Link} to={to.suggestions(source)}>
      Review the suggestions
    </Anchor>
  );
  return (
    <Card title="Suggestions" actions={link} flush>
      <Few label="Suggestions" items={reviews}>
        {({ dataset, column, tag, detail }) => (
          <Group gap="xs" style={{ rowGap: 2 }}>
            <DatasetLink name={dataset} />
            {column && <Text fw={550}>{column}</Text>}
            {tag && <TagBadges tags={[tag]} />}
            <Text c="dimmed">{explain(detail)}</Text>
          </Group>
        )}
      </Few>
    </Card>
  );
}
