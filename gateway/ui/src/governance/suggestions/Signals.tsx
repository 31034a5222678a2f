import { SegmentedControl, Text, VisuallyHidden } from "@mantine/core";
import { Activity } from "lucide-react";

import { api } from "../../api/client";
import { usePages } from "../../api/pages";
import { More, Rows } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { Stacked, Toolbar } from "../lists";
import { SignalRow } from "./SignalRow";

const STATES = [
  { value: "", label: "Unlinked" },
  { value: "linked", label: "Linked" },
  { value: "ignored", label: "Ignored" },
];

/** The names of signals and columns, and the concepts that they mean. */
export function Signals({ mayDecide }: { mayDecide: boolean }) {
  const [state, setState] = useParam("state");
  const signals = usePages(["signals", state], (cursor, signal) =>
    api.GET("/v1/signals", { params: { query: { state: state || undefined, limit: 100, cursor } }, signal }),
  );
  return (
    <>
      <Toolbar>
        <SegmentedControl aria-label="State" size="xs" data={STATES} value={state ?? ""} onChange={setState} />
        <Text c="dimmed" size="xs" flex="1 1 240px">
          A link helps search, in every dataset that has the name. It never changes who may read.
          {!mayDecide && " Stewards decide on them."}
        </Text>
      </Toolbar>
      <Loaded query={signals}>
        {(names) =>
          names.length ? (
            <Stacked>
              <Rows
                label="Signal names"
                columns={["Name", "Found in", "Meaning", <VisuallyHidden>Actions</VisuallyHidden>]}
                minWidth={0}
              >
                {names.map((signal) => (
                  <SignalRow key={signal.name} signal={signal} mayDecide={mayDecide} />
                ))}
              </Rows>
            </Stacked>
          ) : (
            <Empty icon={Activity} title={`No ${state || "unlinked"} names`}>
              The names of signals that jobs report, and of columns, are matched against the imported vocabularies.
              Those that match no concept for certain are left to a steward.
            </Empty>
          )
        }
      </Loaded>
      <More query={signals} />
    </>
  );
}
