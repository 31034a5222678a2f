import { ActionIcon, Menu } from "@mantine/core";
import { Ban, CircleCheck, Ellipsis, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";

import { api, byName } from "../../api/client";
import { Confirm } from "../../parts/Confirm";
import { FormDialog } from "../../parts/FormDialog";
import { done } from "../../parts/labels";
import { useMe } from "../../session/me";
import { changeUser, type User } from "./user";
import { UserDialog } from "./UserDialog";

/** What an administrator can do to a user. */
export function UserMenu({ user, onRemoved }: { user: User; onRemoved?: () => void }) {
  const { name, disabled } = user;
  const [dialog, setDialog] = useState<"edit" | "disable" | "enable" | "remove">();
  const close = () => setDialog(undefined);
  const yourself = useMe().name === name && " This is your own account: you will be signed out.";

  async function setDisabled(to: boolean) {
    await changeUser(name, { disabled: to });
    done(`${to ? "Disabled" : "Enabled"} ${name}`);
  }

  async function remove() {
    await api.DELETE("/v1/users/{name}", byName(name));
    done(`Removed ${name}`);
    onRemoved?.();
  }

  return (
    <>
      <Menu position="bottom-end" width={160}>
        <Menu.Target>
          <ActionIcon variant="subtle" color="gray" aria-label={`Manage ${name}`}>
            <Ellipsis size={17} aria-hidden />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item leftSection={<Pencil size={15} />} onClick={() => setDialog("edit")}>
            Edit
          </Menu.Item>
          <Menu.Item
            leftSection={disabled ? <CircleCheck size={15} /> : <Ban size={15} />}
            onClick={() => setDialog(disabled ? "enable" : "disable")}
          >
            {disabled ? "Enable" : "Disable"}
          </Menu.Item>
          <Menu.Item leftSection={<Trash2 size={15} />} onClick={() => setDialog("remove")}>
            Remove
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {dialog === "edit" && <UserDialog user={user} onClose={close} />}
      {dialog === "disable" && (
        <Confirm title={`Disable ${name}?`} verb="Disable" act={() => setDisabled(true)} onClose={close}>
          Their queries end now, and they cannot sign in until they are enabled again.{yourself}
        </Confirm>
      )}
      {dialog === "enable" && (
        <FormDialog title={`Enable ${name}?`} verb="Enable" act={() => setDisabled(false)} onClose={close}>
          They can sign in again, also with the tokens that they had.
        </FormDialog>
      )}
      {dialog === "remove" && (
        <Confirm title={`Remove ${name}?`} verb="Remove" act={remove} onClose={close}>
          Their queries and tokens end now, and their receipts stay. Someone who signs in by OpenID Connect or Kerberos
          is added again at their next request: disable them instead.{yourself}
        </Confirm>
      )}
    </>
  );
}
