import { Button, Code, Group, SimpleGrid, Text } from "@mantine/core";
import { stringify } from "lossless-json";
import { SquareTerminal } from "lucide-react";
import { Link, useLocation } from "react-router";

import { useReceipt } from "../../api/receipts";
import { type Fact, Facts } from "../../parts/Facts";
import { toSql } from "../../parts/links";
import { Card, Page } from "../../parts/Page";
import { lasted, type Receipt, StateBadge } from "../../parts/receipts";
import { FormError, Loaded } from "../../parts/states";
import { bytes, counted, moment } from "../../parts/words";
import { Plan } from "../../results/plan/Plan";
import { Editor } from "../../workbench/Editor";
import { CancelQuery } from "./CancelQuery";
import { Touched } from "./Touched";

const WORDS = new Map([
  ["rest", "REST"],
  ["postgres", "PostgreSQL's protocol"],
  ["flight", "Arrow Flight SQL"],
  ["mcp", "MCP"],
  ["token", "A token"],
  ["oidc", "OpenID Connect"],
  ["kerberos", "Kerberos"],
]);
const inWords = (code?: string | null) => code && (WORDS.get(code) ?? code);

const isDownload = ({ sql }: Receipt) => sql.startsWith("DOWNLOAD ");

function WhoAndHow({ receipt }: { receipt: Receipt }) {
  const size = isDownload(receipt) ? bytes(receipt.bytes) : `${counted(receipt.rows, "row")}, ${bytes(receipt.bytes)}`;
  const facts: Fact[] = [
    ["User", receipt.user],
    ["With the rights of", receipt.as_user],
    ["Signed in by", inWords(receipt.signed_in_by)],
    ["Protocol", inWords(receipt.protocol)],
    ["Started", moment(receipt.started_at)],
    ["Took", lasted(receipt)],
    [receipt.state === "succeeded" ? "Answer" : "Sent before it ended", receipt.ended_at && size],
  ];
  return <Facts layout="beside" facts={facts} />;
}

function Details({ receipt }: { receipt: Receipt }) {
  const edit = !isDownload(receipt) && (
    <Button
      component={Link}
      {...toSql(receipt.sql)}
      variant="default"
      size="xs"
      leftSection={<SquareTerminal size={14} aria-hidden />}
    >
      Open in the editor
    </Button>
  );
  return (
    <>
      <FormError error={receipt.error?.detail} />
      <Card title="Statement" actions={edit} flush>
        <Editor label="Statement" language="sql" value={receipt.sql} flush />
        {receipt.params.length > 0 && (
          <Group px="md" py="xs" gap="xs">
            <Text c="dimmed">Parameters</Text>
            {receipt.params.map((value, index) => (
              <Code key={index} style={{ overflowWrap: "anywhere" }}>
                ${index + 1} = {stringify(value)}
              </Code>
            ))}
          </Group>
        )}
      </Card>
      <SimpleGrid cols={{ base: 1, md: 2 }}>
        <Card title="Who and how">
          <WhoAndHow receipt={receipt} />
        </Card>
        <Card title="What it read">
          <Touched receipt={receipt} />
        </Card>
      </SimpleGrid>
      {!isDownload(receipt) && (
        <Card title="Where it ran" flush>
          <Plan receipt={receipt} />
        </Card>
      )}
    </>
  );
}

export function ReceiptView({ id }: { id: string }) {
  const receipt = useReceipt(id);
  const list = useLocation().state as { search?: string } | null;
  return (
    <Page
      title="Receipt"
      description={
        <Group gap="xs">
          {receipt.data && <StateBadge state={receipt.data.state} />}
          {id}
        </Group>
      }
      back={{ to: `/receipts${list?.search ?? ""}`, label: "Receipts" }}
      actions={receipt.data && <CancelQuery receipt={receipt.data} />}
    >
      <Loaded query={receipt}>{(own) => <Details receipt={own} />}</Loaded>
    </Page>
  );
}
