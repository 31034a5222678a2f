// Places within the governance pages.

const at = (path: string, params: Record<string, string>) => `${path}?${new URLSearchParams(params)}`;

export const toUser = (user: string) => at("/users", { user });
export const toMembers = (group: string) => at("/users", { group });
export const toPoliciesOf = (party: string, tab?: string) => at("/policies", tab ? { tab, party } : { party });
export const toTag = (tag: string) => at("/tags", { tag });
