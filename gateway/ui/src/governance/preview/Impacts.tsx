import { Anchor, Badge, Box, Button, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { Link } from "react-router";

import type { Schema } from "../../api/types";
import { DatasetLink } from "../../parts/labels";
import { to } from "../../parts/links";
import { FormError, Loading, Warnings } from "../../parts/states";
import { counted, number } from "../../parts/words";
import { useMe } from "../../session/me";
import type { usePreview } from "./usePreview";

type Impact = Schema<"Impact">;

/** The gravest first. */
const EFFECTS = [
  { effect: "breaks", label: "Breaks", color: "red" },
  { effect: "widens", label: "Widens", color: "orange" },
  { effect: "changes", label: "Changes", color: "yellow" },
  { effect: "narrows", label: "Narrows", color: "lake" },
];
const FEW = 5;

/** Whom a change affects, and how. */
export function Impacts({ preview }: { preview: ReturnType<typeof usePreview> }) {
  const { admin } = useMe();
  if (preview.isFetching) return <Loading rows={3} />;
  if (!preview.data || preview.error) return <FormError error={preview.error} />;
  const { datasets, views, queries, warnings } = preview.data;
  const users = new Set([datasets, views, queries].flat().flatMap((own) => own.users));
  const scope = admin ? "" : " on the datasets that you govern";
  return (
    <Stack gap="sm">
      <Text role="status" fw={600}>
        {users.size
          ? `This affects ${counted(users.size, "user")}${scope}.`
          : `No user's access changes today${scope}.`}
      </Text>
      <Warnings warnings={warnings} />
      <Section one="dataset" many="datasets" impacts={datasets} name={(name) => <DatasetLink name={name} />} />
      <Section one="view" many="views" impacts={views} name={(name) => `views.${name}`} />
      <Section
        one="query of the last 30 days"
        many="queries of the last 30 days"
        impacts={queries}
        name={(id) =>
          admin ? (
            <Anchor component={Link} to={to.receipt(id)} inherit>
              Query …{id.slice(-8)}
            </Anchor>
          ) : (
            `Query ${id}`
          )
        }
      />
    </Stack>
  );
}

interface SectionProps {
  one: string;
  many: string;
  impacts: Impact[];
  name: (name: string) => ReactNode;
}

function Section({ one, many, impacts, name }: SectionProps) {
  const [count, setCount] = useState(FEW);
  if (!impacts.length) return null;
  const title = counted(new Set(impacts.map((own) => own.name)).size, one, many);
  const sorted = EFFECTS.flatMap((look) =>
    impacts.filter((own) => own.effect === look.effect).map((own) => ({ ...own, look })),
  );
  return (
    <div>
      <Text size="xs" c="dimmed" fw={600} mb={4}>
        {title}
      </Text>
      <Box component="ul" aria-label={title} m={0} p={0}>
        {sorted.slice(0, count).map(({ look, users, details, ...own }, index) => (
          <Group
            key={index}
            component="li"
            align="flex-start"
            wrap="nowrap"
            gap="sm"
            py={8}
            style={{ borderTop: "1px solid var(--vlake-line)" }}
          >
            <Badge color={look.color} w={72} flex="none">
              {look.label}
            </Badge>
            <Box miw={0} style={{ overflowWrap: "anywhere" }}>
              <Box fw={550}>{name(own.name)}</Box>
              <Text c="dimmed">
                <Some texts={users} separator=", " />: <Some texts={details} separator="; " />
              </Text>
            </Box>
          </Group>
        ))}
      </Box>
      {sorted.length > count && (
        <Button variant="subtle" size="compact-sm" onClick={() => setCount(count + 50)}>
          Show more of the other {number(sorted.length - count)}
        </Button>
      )}
    </div>
  );
}

function Some({ texts, separator }: { texts: string[]; separator: string }) {
  const [isWhole, setWhole] = useState(texts.length <= FEW);
  if (isWhole) return texts.join(separator);
  return (
    <>
      {texts.slice(0, FEW).join(separator)}{" "}
      <Anchor component="button" type="button" onClick={() => setWhole(true)}>
        and {number(texts.length - FEW)} more
      </Anchor>
    </>
  );
}
