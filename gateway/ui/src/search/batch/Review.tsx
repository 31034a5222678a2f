import { Paper, Text } from "@mantine/core";

import type { Schema } from "../../api/types";
import { Warnings } from "../../parts/states";
import { counted, number } from "../../parts/words";

interface ReviewProps {
  sentence: string;
  outcome: Schema<"Changed">;
  /** How many the page said were selected. */
  selected: number;
}

/** What a dry run has found. */
export function Review({ sentence, outcome: { datasets, sample = [], warnings = [] }, selected }: ReviewProps) {
  const moved = `the catalog has changed: the page showed ${number(selected)}, and the search now finds ${number(datasets)}`;
  return (
    <>
      <Text role="status" size="md" style={{ overflowWrap: "anywhere" }}>
        {sentence} <strong>{counted(datasets, "dataset")}</strong>?
      </Text>
      {sample.length > 0 && (
        <Paper
          withBorder
          role="group"
          aria-label="Their names"
          tabIndex={0}
          mah={190}
          px="sm"
          py={8}
          style={{ overflowY: "auto" }}
        >
          {sample.map((name) => (
            <Text key={name} ff="monospace" size="xs" py={2} style={{ overflowWrap: "anywhere" }}>
              {name}
            </Text>
          ))}
        </Paper>
      )}
      {datasets > sample.length && (
        <Text size="xs" c="dimmed" mt={-10}>
          These are {sample.length} of the {number(datasets)}.
        </Text>
      )}
      <Warnings warnings={datasets === selected ? warnings : [moved, ...warnings]} />
    </>
  );
}
