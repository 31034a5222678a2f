import { useQuery } from "@tanstack/react-query";
import { ShieldOff } from "lucide-react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";

import { api, body, byName } from "../../api/client";
import { usePolicies } from "../../api/lists";
import { type Fact, Facts } from "../../parts/Facts";
import { Card, Page } from "../../parts/Page";
import { Empty, Loaded } from "../../parts/states";
import { useMe } from "../../session/me";
import { isGrant } from "../policies/policy";
import { PolicyRows } from "../policies/PolicyRows";
import { Attributes, GroupBadges, StateBadges } from "./badges";
import { Tokens } from "./Tokens";
import { claimsOf, groupsOf, type User } from "./user";
import { UserMenu } from "./UserMenu";

const BACK = { to: "/users", label: "Users" };

export function OwnAccount() {
  const me = useMe();
  return (
    <Page
      title="Your account"
      description={`You are signed in as ${me.name}. Administrators, the members of the group admins, manage your groups and attributes, and all other users.`}
    >
      <Details user={me} />
    </Page>
  );
}

/** A user, as an administrator sees them. */
export function Account({ name }: { name: string }) {
  const navigate = useNavigate();
  const user = useQuery({ queryKey: ["user", name], queryFn: () => body(api.GET("/v1/users/{name}", byName(name))) });
  return (
    <Page title={name} back={BACK}>
      <Loaded query={user}>
        {(own) => (
          <>
            <Details
              user={own}
              actions={<UserMenu user={own} onRemoved={() => navigate(BACK.to, { replace: true })} />}
            />
            {!own.groups.includes("admins") && <TheirPolicies user={own} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Details({ user, actions }: { user: User; actions?: ReactNode }) {
  const claims = claimsOf(user);
  const facts: Fact[] = [
    ["Groups", <GroupBadges groups={user.groups} />],
    ["Attributes", <Attributes attributes={user.attributes} />],
    ["State", <StateBadges user={user} />],
    ["Groups that the provider last gave", claims && <GroupBadges groups={claims.groups} />],
    ["Attributes that the provider last gave", claims && <Attributes attributes={claims.attributes} />],
  ];
  return (
    <>
      <Card title="Account" actions={actions}>
        <Facts layout="row" facts={facts} />
      </Card>
      <Tokens name={user.name} />
    </>
  );
}

function TheirPolicies({ user }: { user: User }) {
  const parties = new Set(["*", `user/${user.name}`, ...groupsOf(user)]);
  const isTheirs = (party: string) => parties.has(party);
  return (
    <Card title="Policies that apply to them" flush>
      <Loaded query={usePolicies()}>
        {(all) => {
          const own = all.filter(({ to, except }) => to.some(isTheirs) && !except?.some(isTheirs));
          return own.length ? (
            <PolicyRows label="Policies" policies={own.toSorted((one, other) => +isGrant(one) - +isGrant(other))} />
          ) : (
            <Empty icon={ShieldOff} title="No policy applies">
              They can do nothing until one allows it.
            </Empty>
          );
        }}
      </Loaded>
    </Card>
  );
}
