import type { ReactNode } from "react";

import { JoinQueue } from "../../joins/JoinQueue";
import { KeepsFocus } from "../../parts/KeepsFocus";
import { Card, Page } from "../../parts/Page";
import { NotPermitted } from "../../parts/states";
import { useMe } from "../../session/me";
import { PageTabs } from "../lists";
import { Queue } from "./Queue";
import { Signals } from "./Signals";

const held = (list: ReactNode) => (
  <Card flush>
    <KeepsFocus>{list}</KeepsFocus>
  </Card>
);

export function SuggestionsPage() {
  const me = useMe();
  const governs = me.admin || me.steward;
  const queue = governs ? (
    <Queue />
  ) : (
    <NotPermitted>
      This queue is for administrators, and for stewards: those whom a policy allows to govern a store, a source or a
      dataset.
    </NotPermitted>
  );
  return (
    <Page
      title="Suggestions"
      description="What awaits a steward: tags for columns, joins across sources, and the meaning of signals."
    >
      <PageTabs
        tabs={[
          { value: "datasets", label: "Datasets and columns", content: held(queue) },
          { value: "joins", label: "Joins", content: held(<JoinQueue />) },
          { value: "signals", label: "Signal names", content: held(<Signals mayDecide={governs} />) },
        ]}
      />
    </Page>
  );
}
