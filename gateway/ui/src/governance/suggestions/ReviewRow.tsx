import { Badge, Button, Code, Group, Table, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";

import { explain } from "../../api/problem";
import { DatasetLink, done, TagBadges } from "../../parts/labels";
import { to } from "../../parts/links";
import { FormError } from "../../parts/states";
import { RowButton } from "../RowButton";
import { ColumnDecision, RenameDecision } from "./decisions";
import { KINDS, type Review, tagColumn } from "./reviews";

export function ReviewRow({ review }: { review: Review }) {
  const { kind, dataset, column, tag, detail } = review;
  const look = KINDS.find(({ value }) => value === kind);
  const about = column ? `${dataset}.${column}` : dataset;
  const [isDeciding, setDeciding] = useState(false);
  const tagging = useMutation({
    mutationFn: (tags: string[]) => tagColumn(review, tags),
    onSuccess: (_, tags) => done(tags.length ? `Tagged ${about} as ${tag}` : `Dismissed the suggestion for ${about}`),
  });
  // The row stays until the queue has been read again.
  const button = { about, disabled: tagging.isPending || tagging.isSuccess };
  const policy = kind === "misfit" && review.policy;
  const link = (path: string, label: string) => (
    <Button component={Link} to={path} variant="default" size="compact-xs">
      {label}
    </Button>
  );
  const Decision = column ? ColumnDecision : RenameDecision;
  return (
    <Table.Tr>
      <Table.Td w={140}>
        <Badge color={look?.color} miw="max-content">
          {look?.label ?? kind}
        </Badge>
      </Table.Td>
      <Table.Td w="26%" style={{ overflowWrap: "anywhere" }}>
        <DatasetLink name={dataset} /> {column && <Code>{column}</Code>}
      </Table.Td>
      <Table.Td>
        <Group gap="2px 10px">
          {kind === "suggestion" && tag && <TagBadges tags={[tag]} />}
          <Text style={{ overflowWrap: "anywhere" }}>{explain(detail)}</Text>
        </Group>
        <FormError error={tagging.error} />
      </Table.Td>
      <Table.Td w={250}>
        <Group gap={6} justify="flex-end" wrap="nowrap">
          {kind === "suggestion" && tag && (
            <>
              <RowButton {...button} variant="light" onClick={() => tagging.mutate([tag])}>
                Accept
              </RowButton>
              <RowButton {...button} onClick={() => setDeciding(true)}>
                Choose tags
              </RowButton>
              <RowButton {...button} onClick={() => tagging.mutate([])}>
                Dismiss
              </RowButton>
            </>
          )}
          {(kind === "new_column" || kind === "possible_rename") && (
            <RowButton {...button} variant="light" onClick={() => setDeciding(true)}>
              Decide
            </RowButton>
          )}
          {kind === "closed" && link(to.newPolicy({ dataset }), "Write a policy that trusts it")}
          {policy && link(to.policy(policy), "Correct the policy")}
        </Group>
        {isDeciding && <Decision review={review} onClose={() => setDeciding(false)} />}
      </Table.Td>
    </Table.Tr>
  );
}
