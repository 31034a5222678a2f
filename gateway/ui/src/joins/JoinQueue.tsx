import { Box, Button, Group, SegmentedControl } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Link2 } from "lucide-react";

import { api, body } from "../api/client";
import { usePages } from "../api/pages";
import { done } from "../parts/labels";
import { More } from "../parts/Rows";
import { Empty, FormError, Loaded, Warnings } from "../parts/states";
import { useParam } from "../parts/useParam";
import { counted } from "../parts/words";
import { useMe } from "../session/me";
import { JoinRows } from "./JoinRows";

const KINDS = ["Proposed", "Confirmed", "Rejected"].map((label) => ({ label, value: label.toLowerCase() }));

/** The joins that no source declares, across the whole lake. */
export function JoinQueue() {
  const [chosen, choose] = useParam("joins");
  const kind = KINDS.find(({ value }) => value === chosen)?.value ?? "proposed";
  const joins = usePages(["relationships", kind], (cursor, signal) =>
    api.GET("/v1/relationships", { params: { query: { kind, cursor, limit: 100 } }, signal }),
  );
  const finding = useMutation({
    mutationFn: () => body(api.POST("/v1/relationships/find")),
    onSuccess: ({ tried, relationships }) =>
      done(`Tried ${counted(tried, "join")}, and the values bear out ${relationships.length}`),
  });
  return (
    <>
      <Group justify="space-between" p="sm">
        <SegmentedControl size="xs" aria-label="Which joins" data={KINDS} value={kind} onChange={choose} />
        {useMe().admin && (
          <Button variant="default" size="xs" loading={finding.isPending} onClick={() => finding.mutate()}>
            Sample the sources again
          </Button>
        )}
      </Group>
      {(finding.error || !!finding.data?.warnings.length) && (
        <Box px="sm" pb="sm">
          <FormError error={finding.error} />
          <Warnings warnings={finding.data?.warnings} />
        </Box>
      )}
      <Loaded query={joins}>
        {(all) =>
          all.length ? (
            <JoinRows joins={all} />
          ) : (
            <Empty icon={Link2} title={`No join is ${kind}`}>
              After a harvest, vlake guesses joins from names, types and tags, and proposes those that a sample of the
              values bears out. You see those whose columns you may read.
            </Empty>
          )
        }
      </Loaded>
      <More query={joins} />
    </>
  );
}
