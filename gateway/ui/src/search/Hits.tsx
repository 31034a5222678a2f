import { Alert, Box, Paper } from "@mantine/core";
import { SpellCheck } from "lucide-react";

import { More } from "../parts/Rows";
import { FormError } from "../parts/states";
import { type Conditions, keyOf } from "./conditions";
import { HitList } from "./HitList";
import { SelectionBar } from "./SelectionBar";
import type { Found, useSearch } from "./useSearch";
import { useSelection } from "./useSelection";

interface HitsProps {
  found: Found;
  search: ReturnType<typeof useSearch>;
  /** Those in the address. What has been found may still be the answer to earlier ones. */
  conditions: Conditions;
}

export function Hits({ found, search, conditions }: HitsProps) {
  const selection = useSelection(found, conditions);
  return (
    <>
      {found.corrected && (
        <Alert
          color="yellow"
          role="status"
          py="xs"
          icon={<SpellCheck size={18} />}
          style={{ overflowWrap: "anywhere" }}
        >
          No dataset has “{found.conditions.q}”. These have words that are spelled nearly so.
        </Alert>
      )}
      <Paper withBorder style={{ overflow: "clip" }} data-words={found.conditions.q ?? ""}>
        <SelectionBar key={keyOf(conditions)} found={found} selection={selection} />
        <HitList found={found} selection={selection} isStale={search.isPlaceholderData} />
        {search.isFetchNextPageError && (
          <Box px="md" pt="md">
            <FormError error={search.error} />
          </Box>
        )}
        <More query={search} />
      </Paper>
    </>
  );
}
