import { ActionIcon, Button, Tooltip } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { SquareTerminal, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useNavigate } from "react-router";

import { Confirm } from "../parts/Confirm";
import { done } from "../parts/labels";
import { toSql } from "../parts/links";
import { firstRows } from "../parts/sql";

export function QueryButton({ table }: { table: string }) {
  return (
    <Button component={Link} {...toSql(firstRows(table))} leftSection={<SquareTerminal size={16} aria-hidden />}>
      Query
    </Button>
  );
}

interface RemoveProps {
  name: string;
  remove: () => Promise<unknown>;
  /** What removing it does. */
  children: ReactNode;
}

export function RemoveButton({ name, remove, children }: RemoveProps) {
  const [isAsking, { open, close }] = useDisclosure();
  const navigate = useNavigate();
  const act = async () => {
    await remove();
    await navigate("/");
    done(`Removed ${name}`);
  };
  return (
    <>
      <Tooltip label="Remove from the catalog">
        <ActionIcon variant="default" size="input-sm" aria-label="Remove from the catalog" onClick={open}>
          <Trash2 size={16} aria-hidden />
        </ActionIcon>
      </Tooltip>
      {isAsking && (
        <Confirm title={`Remove ${name}?`} verb="Remove" act={act} onClose={close}>
          {children}
        </Confirm>
      )}
    </>
  );
}
