import { api, body, byName } from "../../api/client";
import type { Schema } from "../../api/types";

export type User = Schema<"User">;

/** What the identity provider last said of them, if they have signed in by it. */
export const claimsOf = (user: User) => user.claims as Pick<User, "groups" | "attributes"> | undefined;

export const groupsOf = (user: User): string[] => [...new Set([...user.groups, ...(claimsOf(user)?.groups ?? [])])];

export const changeUser = (name: string, change: Schema<"UserChange">) =>
  api.PATCH("/v1/users/{name}", { ...byName(name), body: change });

/** A PATCH names all of a user's groups, so it begins from those that they have now. */
export async function setMember(name: string, group: string, isMember: boolean): Promise<void> {
  const others = (await body(api.GET("/v1/users/{name}", byName(name)))).groups.filter((own) => own !== group);
  await changeUser(name, { groups: isMember ? [...others, group] : others });
}
