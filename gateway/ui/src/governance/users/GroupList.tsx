import { Anchor, Badge, Button, Group, Pill, Table, Text, TextInput, VisuallyHidden } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "react-router";

import { usePolicies } from "../../api/lists";
import { Confirm } from "../../parts/Confirm";
import { FormDialog } from "../../parts/FormDialog";
import { done } from "../../parts/labels";
import { to } from "../../parts/links";
import { Loaded } from "../../parts/states";
import { counted, number } from "../../parts/words";
import { useMe } from "../../session/me";
import { LongRows, NoMatch, Toolbar, useWords, WordsFilter } from "../lists";
import { UserPicker } from "../pickers";
import { RowButton } from "../RowButton";
import { deriveGroups, type Membership } from "./groups";
import { setMember, type User } from "./user";

const FEW = 8;

export function GroupList({ users }: { users: User[] }) {
  const me = useMe();
  const policies = usePolicies();
  const hasWords = useWords();
  const [adding, setAdding] = useState<{ group?: string }>();
  const [leaving, setLeaving] = useState<{ user: string; group: string }>();

  async function remove({ user, group }: { user: string; group: string }) {
    await setMember(user, group, false);
    done(`Removed ${user} from ${group}`);
  }

  const row = (group: Membership) => (
    <Table.Tr key={group.name}>
      <Table.Td fw={550} w="20%" style={{ overflowWrap: "anywhere" }}>
        {group.name}
      </Table.Td>
      <Table.Td>
        <Members group={group} onRemove={(user) => setLeaving({ user, group: group.name })} />
      </Table.Td>
      <Table.Td w="30%">
        <Naming group={group} />
      </Table.Td>
      <Table.Td ta="right" w={130}>
        <RowButton about={group.name} onClick={() => setAdding({ group: group.name })}>
          Add a member
        </RowButton>
      </Table.Td>
    </Table.Tr>
  );
  return (
    <>
      <Toolbar>
        <WordsFilter label="Filter by group or member" />
        <Button variant="default" onClick={() => setAdding({})}>
          New group
        </Button>
      </Toolbar>
      <Loaded query={policies}>
        {(all) => {
          const found = deriveGroups(users, all).filter(({ name, members }) =>
            hasWords([name, ...members.map((user) => user.name)]),
          );
          if (!found.length) return <NoMatch things="groups" />;
          const columns = ["Group", "Members", "Policies that name it", <VisuallyHidden>Actions</VisuallyHidden>];
          return (
            <LongRows label="Groups" columns={columns} items={found}>
              {row}
            </LongRows>
          );
        }}
      </Loaded>
      {adding && <AddMember group={adding.group} onClose={() => setAdding(undefined)} />}
      {leaving && (
        <Confirm
          title={`Remove ${leaving.user} from ${leaving.group}?`}
          verb="Remove"
          act={() => remove(leaving)}
          onClose={() => setLeaving(undefined)}
        >
          {leaving.user === me.name && leaving.group === "admins"
            ? "This is your own account. You stop being an administrator at once, and cannot undo it: only another administrator can put you back."
            : "They lose what the group is allowed. Its filters, masks and denials no longer hold for them either, so they may come to see more."}
        </Confirm>
      )}
    </>
  );
}

function To({ path, children }: { path: string; children: ReactNode }) {
  return (
    <Anchor component={Link} to={path} style={{ overflowWrap: "anywhere" }}>
      {children}
    </Anchor>
  );
}

function Members({ group: { name, members }, onRemove }: { group: Membership; onRemove: (user: string) => void }) {
  if (!members.length) {
    return (
      <Badge color="yellow" leftSection={<TriangleAlert size={12} aria-hidden />}>
        Nobody is in it
      </Badge>
    );
  }
  return (
    <Group gap={4}>
      {members.slice(0, FEW).map((user) => {
        const isOwn = user.groups.includes(name);
        return (
          <Pill
            key={user.name}
            maw={260}
            withRemoveButton={isOwn}
            removeButtonProps={{ "aria-label": `Remove ${user.name} from ${name}`, "aria-hidden": false, tabIndex: 0 }}
            onRemove={() => onRemove(user.name)}
          >
            {isOwn ? user.name : `${user.name} (by the provider)`}
          </Pill>
        );
      })}
      {members.length > FEW && <To path={to.members(name)}>All {number(members.length)}</To>}
    </Group>
  );
}

function Naming({ group: { name, policies, grants } }: { group: Membership }) {
  if (!policies.length && !grants)
    return <Text c="dimmed">{name === "admins" ? "Its members pass every rule" : "None"}</Text>;
  return (
    <Group gap="0 12px">
      {policies.slice(0, FEW).map((policy) => (
        <To key={policy} path={to.policy(policy)}>
          {policy}
        </To>
      ))}
      {policies.length > FEW && <To path={to.policiesOf(name)}>All {number(policies.length)}</To>}
      {grants > 0 && <To path={to.policiesOf(name, "grants")}>{counted(grants, "batch grant")}</To>}
    </Group>
  );
}

function AddMember({ group: given, onClose }: { group?: string; onClose: () => void }) {
  const [group, setGroup] = useState(given ?? "");
  const [user, setUser] = useState<string | null>(null);

  async function add() {
    if (!user) throw new Error("choose a user");
    await setMember(user, group, true);
    done(`Added ${user} to ${group}`);
  }

  return (
    <FormDialog title={given ? `Add a member to ${given}` : "New group"} verb="Add" act={add} onClose={onClose}>
      {!given && (
        <TextInput
          label="Name"
          required
          data-autofocus
          value={group}
          onChange={({ target }) => setGroup(target.value)}
        />
      )}
      <UserPicker
        label={given ? "User" : "First member"}
        description={group === "admins" ? "Members of admins pass every rule." : undefined}
        value={user}
        onChange={setUser}
      />
    </FormDialog>
  );
}
