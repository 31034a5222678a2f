// The decisions that open hidden data, each with its preview.
import { Radio, Stack, Text } from "@mantine/core";
import { useState } from "react";

import { curate } from "../../api/datasets";
import { useTags } from "../../api/lists";
import { explain } from "../../api/problem";
import { done } from "../../parts/labels";
import { TagsPicker } from "../pickers";
import { ChangeDialog } from "../preview/ChangeDialog";
import { type Review, tagColumn } from "./reviews";

interface DecisionProps {
  review: Review;
  onClose: () => void;
}

export function ColumnDecision({ review, onClose }: DecisionProps) {
  const { dataset, tag } = review;
  const column = review.column ?? "";
  const known = useTags().data;
  const [tags, setTags] = useState(tag ? [tag] : []);
  const made = tag && tags.includes(tag) && !known?.some(({ name }) => name === tag) ? { [tag]: {} } : {};

  async function save() {
    await tagColumn(review, tags);
    done(`Decided on ${column}`);
  }

  return (
    <ChangeDialog
      title={`Tags of ${column} in ${dataset}`}
      verb={tags.length ? "Give it these tags" : "It needs no tags"}
      proposal={known && { tags: made, datasets: { [dataset]: { column_tags: { [column]: tags } } } }}
      act={save}
      onClose={onClose}
    >
      <Text>
        {explain(review.detail)}
        {review.kind === "new_column" &&
          " It may be a protected column under a new name. Once you decide, only the policies that name it or its tags protect it."}
      </Text>
      <TagsPicker label="Tags" value={tags} onChange={setTags} />
    </ChangeDialog>
  );
}

/** No dataset's name is without a dot. */
const NOT_RENAMED = "new";

export function RenameDecision({ review, onClose }: DecisionProps) {
  const { dataset } = review;
  const [choice, setChoice] = useState<string | null>(null);
  const change = { renamed_from: choice === NOT_RENAMED ? null : choice };

  async function save() {
    await curate(dataset, change);
    done(`Decided on ${dataset}`);
  }

  return (
    <ChangeDialog
      title={`Was ${dataset} renamed?`}
      verb="Decide"
      isBlocked={!choice}
      proposal={choice ? { datasets: { [dataset]: change } } : undefined}
      act={save}
      onClose={onClose}
    >
      <Radio.Group label={explain(review.detail)} value={choice} onChange={setChoice}>
        <Stack gap="sm" mt="sm">
          {review.formerly?.map((name) => (
            <Radio
              key={name}
              value={name}
              label={`It was ${name}`}
              description="It takes over that one's policies, labels and description."
            />
          ))}
          <Radio
            value={NOT_RENAMED}
            label="It is a new dataset"
            description="It opens, under its own policies alone."
          />
        </Stack>
      </Radio.Group>
    </ChangeDialog>
  );
}
