// The application's addresses.

const part = encodeURIComponent;
const query = (values: Record<string, string>) => new URLSearchParams(values).toString();

export const to = {
  /** By its id, or by its name. */
  dataset: (key: string, tab?: string) => `/datasets/${part(key)}${tab ? `/${tab}` : ""}`,
  source: (name: string, tab?: string) => `/sources/${part(name)}${tab ? `/${tab}` : ""}`,
  policy: (name: string) => `/policies/${part(name)}`,
  /** With the members of its `on`. */
  newPolicy: (on: Record<string, string> = {}) => `/new-policy?${query(on)}`,
  policiesOf: (party: string, tab?: string) => `/policies?${query(tab ? { tab, party } : { party })}`,
  policyChanges: (name: string) => `/receipts/changes?${query({ kind: "policy", name })}`,
  user: (user: string) => `/users?${query({ user })}`,
  members: (group: string) => `/users?${query({ group })}`,
  tag: (tag: string) => `/tags?${query({ tag })}`,
  suggestions: (source: string) => `/suggestions?${query({ source })}`,
  template: (name: string) => `/templates/${part(name)}`,
  receipt: (id: string) => `/receipts/${id}`,
  /** With the parameters of `GET /v1/datasets`. */
  search: (conditions: Record<string, string>) => `/?${query(conditions)}`,
};

/**
 * The props of a `Link` that opens the editor on a statement. It travels in the history's state and not in the
 * address, so that no link from elsewhere can run a query.
 */
export const toSql = (sql: string, run = false) => ({ to: "/sql", state: { sql, run } });
