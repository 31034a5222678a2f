import { Tabs } from "@mantine/core";
import { History as HistoryIcon, ListTree } from "lucide-react";
import { useState } from "react";

import type { Run } from "../../results/useRun";
import { Catalog } from "../catalog/Catalog";
import { History } from "./History";

interface SideProps {
  run: Run;
  insert: (text: string) => void;
  recall: (sql: string) => void;
}

export function Side({ run, insert, recall }: SideProps) {
  const [tab, setTab] = useState<string | null>("catalog");
  return (
    <Tabs
      value={tab}
      onChange={setTab}
      keepMountedMode="display-none"
      h="100%"
      display="flex"
      style={{ flexDirection: "column" }}
    >
      <Tabs.List>
        <Tabs.Tab value="catalog" leftSection={<ListTree size={15} aria-hidden />}>
          Catalog
        </Tabs.Tab>
        <Tabs.Tab value="history" leftSection={<HistoryIcon size={15} aria-hidden />}>
          History
        </Tabs.Tab>
      </Tabs.List>
      <Tabs.Panel value="catalog" flex={1} mih={0}>
        <Catalog insert={insert} />
      </Tabs.Panel>
      <Tabs.Panel value="history" flex={1} mih={0}>
        {tab === "history" && <History run={run} recall={recall} />}
      </Tabs.Panel>
    </Tabs>
  );
}
