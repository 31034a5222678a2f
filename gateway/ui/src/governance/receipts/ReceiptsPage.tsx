import { Button } from "@mantine/core";
import { useIsFetching, useQueryClient } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { useNavigate, useParams } from "react-router";

import { Page } from "../../parts/Page";
import { NotPermitted } from "../../parts/states";
import { Tabbed } from "../../parts/Tabbed";
import { useMe } from "../../session/me";
import { ChangeList } from "./ChangeList";
import { ReceiptList } from "./ReceiptList";
import { ReceiptView } from "./ReceiptView";

const TABS = [
  { value: "receipts", label: "Queries" },
  { value: "changes", label: "Changes" },
];

export function ReceiptsPage() {
  const { id } = useParams();
  return id && id !== "changes" ? <ReceiptView key={id} id={id} /> : <Lists tab={id ? "changes" : "receipts"} />;
}

function Lists({ tab }: { tab: "receipts" | "changes" }) {
  const { admin } = useMe();
  const [navigate, cache] = [useNavigate(), useQueryClient()];
  const isFetching = useIsFetching({ queryKey: [tab] }) > 0;
  const refresh = (
    <Button
      variant="default"
      aria-busy={isFetching}
      leftSection={<RefreshCw size={15} aria-hidden />}
      onClick={() => void cache.invalidateQueries({ queryKey: [tab] })}
    >
      Refresh
    </Button>
  );
  if (!admin) {
    return (
      <Page
        title="Receipts"
        description="Each query that you ran, and what it read."
        actions={tab === "receipts" && refresh}
      >
        {tab === "receipts" ? (
          <ReceiptList />
        ) : (
          <NotPermitted>Only administrators see the record of changes.</NotPermitted>
        )}
      </Page>
    );
  }
  return (
    <Page title="Receipts" description="Who ran each query and what it read, and who changed access." actions={refresh}>
      <Tabbed
        tabs={TABS}
        open={tab}
        onChange={(next) => navigate(next === "changes" ? "/receipts/changes" : "/receipts")}
      >
        {tab === "changes" ? <ChangeList /> : <ReceiptList />}
      </Tabbed>
    </Page>
  );
}
