import { ActionIcon } from "@mantine/core";
import { X } from "lucide-react";

/** Takes one row out of a form's list. `what` is such as "attribute 2". */
export function RemoveRow({ what, size, onClick }: { what: string; size?: number; onClick: () => void }) {
  return (
    <ActionIcon variant="subtle" color="gray" size={size} aria-label={`Remove ${what}`} onClick={onClick}>
      <X size={16} aria-hidden />
    </ActionIcon>
  );
}
