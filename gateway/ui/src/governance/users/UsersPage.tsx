import { Button } from "@mantine/core";
import { Plus } from "lucide-react";
import { type ComponentType, useState } from "react";

import { useUsers } from "../../api/lists";
import { Card, Page } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { useMe } from "../../session/me";
import { PageTabs } from "../lists";
import { Account, OwnAccount } from "./Account";
import { GroupList } from "./GroupList";
import { ShownOnce } from "./tokenParts";
import type { User } from "./user";
import { UserDialog } from "./UserDialog";
import { UserList } from "./UserList";

export function UsersPage() {
  const { admin } = useMe();
  const [name] = useParam("user");
  if (!admin) return <OwnAccount />;
  return name ? <Account key={name} name={name} /> : <AllUsers />;
}

function AllUsers() {
  const users = useUsers();
  const [isAdding, setAdding] = useState(false);
  const [added, setAdded] = useState<User>();
  const content = (List: ComponentType<{ users: User[] }>) => (
    <Card flush>
      <Loaded query={users}>{(all) => <List users={all} />}</Loaded>
    </Card>
  );
  return (
    <Page
      title="Users"
      description="Who may sign in, with the groups and attributes that policies refer to."
      actions={
        <Button leftSection={<Plus size={16} aria-hidden />} onClick={() => setAdding(true)}>
          Add a user
        </Button>
      }
    >
      <PageTabs
        tabs={[
          { value: "users", label: "Users", content: content(UserList) },
          { value: "groups", label: "Groups", content: content(GroupList) },
        ]}
      />
      {isAdding && !added && <UserDialog onAdded={setAdded} onClose={() => setAdding(false)} />}
      {added?.token && <ShownOnce user={added.name} token={added.token} onClose={() => setAdded(undefined)} />}
    </Page>
  );
}
