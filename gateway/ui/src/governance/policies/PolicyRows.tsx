import { Anchor, Group, Table, Text } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import { Link } from "react-router";

import { explain } from "../../api/problem";
import { to } from "../../parts/links";
import { LongRows, Stacked } from "../lists";
import { isGrant, type Policy } from "./policy";
import { EffectBadge, Sentence, ValidityBadge } from "./Sentence";

const WARNINGS_SHOWN = 2;

export function PolicyRows({ label, policies }: { label: string; policies: Policy[] }) {
  return (
    <Stacked>
      <LongRows label={label} columns={["Policy", "What it says"]} minWidth={0} items={policies}>
        {(policy) => {
          const { name, warnings = [] } = policy;
          return (
            <Table.Tr key={name} style={{ verticalAlign: "top" }}>
              <Table.Td w="30%">
                <Group gap="sm" wrap="nowrap" align="flex-start">
                  <EffectBadge effect={policy.effect} />
                  <Group gap={6} miw={0}>
                    <Anchor
                      component={Link}
                      to={to.policy(name ?? "")}
                      fw={550}
                      title={name ?? ""}
                      style={{ overflowWrap: "anywhere" }}
                    >
                      {isGrant(policy) ? `grant-…${name?.slice(-8)}` : name}
                    </Anchor>
                    <ValidityBadge policy={policy} />
                  </Group>
                </Group>
              </Table.Td>
              <Table.Td>
                <Sentence policy={policy} />
                {warnings.length > 0 && (
                  <Group gap={6} mt={4} wrap="nowrap" align="flex-start" c="var(--mantine-color-yellow-light-color)">
                    <TriangleAlert size={14} role="img" aria-label="Warning" style={{ flex: "none", marginTop: 1 }} />
                    <Text size="xs" style={{ overflowWrap: "anywhere" }}>
                      {warnings.slice(0, WARNINGS_SHOWN).map(explain).join(" ")}
                      {warnings.length > WARNINGS_SHOWN && ` And ${warnings.length - WARNINGS_SHOWN} more.`}
                    </Text>
                  </Group>
                )}
              </Table.Td>
            </Table.Tr>
          );
        }}
      </LongRows>
    </Stacked>
  );
}
