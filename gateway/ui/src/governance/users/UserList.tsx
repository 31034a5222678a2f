import { Anchor, Avatar, Group, Table, VisuallyHidden } from "@mantine/core";
import { Link } from "react-router";

import { to } from "../../parts/links";
import { useParam } from "../../parts/useParam";
import { ChoiceFilter, LongRows, NoMatch, Toolbar, useWords, WordsFilter } from "../lists";
import { Attributes, GroupBadges, StateBadges } from "./badges";
import { claimsOf, groupsOf, type User } from "./user";
import { UserMenu } from "./UserMenu";

const attributesOf = (user: User) => ({ ...claimsOf(user)?.attributes, ...user.attributes });

export function UserList({ users }: { users: User[] }) {
  const hasWords = useWords();
  const [group] = useParam("group");
  const found = users.filter(
    (user) =>
      (!group || groupsOf(user).includes(group)) &&
      hasWords([user.name, ...groupsOf(user), ...Object.entries(attributesOf(user)).flat()]),
  );
  return (
    <>
      <Toolbar>
        <WordsFilter label="Filter by name, group or attribute" />
        <ChoiceFilter
          param="group"
          label="Group"
          placeholder="Any group"
          data={[...new Set(users.flatMap(groupsOf))].sort()}
        />
      </Toolbar>
      {found.length ? (
        <LongRows
          label="Users"
          columns={["User", "Groups", "Attributes", "State", <VisuallyHidden>Actions</VisuallyHidden>]}
          items={found}
        >
          {(user) => (
            <Table.Tr key={user.name}>
              <Table.Td>
                <Group gap="sm" wrap="nowrap">
                  <Avatar name={user.name} color="lake" size={28} aria-hidden />
                  <Anchor component={Link} to={to.user(user.name)} fw={550} style={{ overflowWrap: "anywhere" }}>
                    {user.name}
                  </Anchor>
                </Group>
              </Table.Td>
              <Table.Td>
                <GroupBadges groups={groupsOf(user)} />
              </Table.Td>
              <Table.Td>
                <Attributes attributes={attributesOf(user)} />
              </Table.Td>
              <Table.Td miw={110}>
                <StateBadges user={user} />
              </Table.Td>
              <Table.Td w={60}>
                <UserMenu user={user} />
              </Table.Td>
            </Table.Tr>
          )}
        </LongRows>
      ) : (
        <NoMatch things="users" />
      )}
    </>
  );
}
