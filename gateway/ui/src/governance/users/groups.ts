import { isGrant, partiesOf, type Policy } from "../policies/policy";
import { groupsOf, type User } from "./user";

export interface Membership {
  name: string;
  members: User[];
  /** The names of those that name it, but for batches' grants. */
  policies: string[];
  grants: number;
}

/** The gateway keeps no list of groups: one exists while a user is in it or a policy names it. */
export function deriveGroups(users: User[], policies: Policy[]): Membership[] {
  const groups = new Map<string, Membership>();
  const group = (name: string) => {
    const own = groups.get(name) ?? { name, members: [], policies: [], grants: 0 };
    groups.set(name, own);
    return own;
  };
  for (const user of users) for (const name of groupsOf(user)) group(name).members.push(user);
  for (const policy of policies) {
    for (const name of partiesOf(policy).filter((party) => party !== "*" && !party.startsWith("user/"))) {
      if (isGrant(policy)) group(name).grants += 1;
      else group(name).policies.push(policy.name ?? "");
    }
  }
  return [...groups.values()].sort((one, other) => one.name.localeCompare(other.name));
}
