// What the connectors that come with vlake are called. Any other goes by the name in its capabilities.
import { Cloud, Database, FileBox, FolderOpen, type LucideIcon, Network, Plug, Server } from "lucide-react";

import type { Connector } from "./connectors";

export interface Kind {
  label: string;
  icon: LucideIcon;
  example: string;
}

const KNOWN: [scheme: string, label: string, icon: LucideIcon, example: string][] = [
  ["postgres", "PostgreSQL", Database, "host:5432/database"],
  ["postgresql", "PostgreSQL", Database, "host:5432/database"],
  ["mysql", "MySQL", Database, "host:3306/database"],
  ["mariadb", "MariaDB", Database, "host:3306/database"],
  ["sqlite", "SQLite", FileBox, "/srv/data/app.db"],
  ["cassandra", "Cassandra", Network, "host:9042/keyspace"],
  ["scylla", "ScyllaDB", Network, "host:9042/keyspace"],
  ["file", "Local files", FolderOpen, "/srv/data"],
  ["hdfs", "HDFS", Server, "namenode:8020/folder"],
  ["s3", "S3", Cloud, "bucket/folder"],
  ["az", "Azure Storage", Cloud, "container/folder"],
  ["gs", "Google Cloud", Cloud, "bucket/folder"],
];

export function kindOf(scheme: string, connectors?: Connector[]): Kind {
  const known = KNOWN.find(([own]) => own === scheme);
  if (known) return { label: known[1], icon: known[2], example: `${scheme}://${known[3]}` };
  const { name = scheme, remote = true } = connectors?.find((own) => own.scheme === scheme)?.capabilities ?? {};
  return { label: name || scheme, icon: Plug, example: `${scheme}://${remote ? "host" : ""}/path` };
}

const LOGINS = new Map([
  ["s3", { user: "Access key ID", password: "Secret access key" }],
  ["az", { user: "Storage account", password: "Account key" }],
  ["gs", { user: undefined, password: "Service account key (JSON)" }],
]);

/** What a source's user and password are called where it lives. */
export const loginOf = (scheme = "") => LOGINS.get(scheme) ?? { user: "User", password: "Password" };

interface Family {
  label: string;
  icon: LucideIcon;
  /** The first stands for them all. */
  schemes: [string, ...string[]];
}

/** Schemes with the same capabilities and options are one choice. */
export function families(connectors: Connector[]): Family[] {
  const place = ({ scheme }: Connector) => KNOWN.findIndex(([own]) => own === scheme) + 1 || KNOWN.length + 1;
  const found = new Map<string, Family>();
  for (const { scheme, capabilities, options } of connectors.toSorted((a, b) => place(a) - place(b))) {
    const { label, icon } = kindOf(scheme, connectors);
    const key = JSON.stringify([capabilities.name || scheme, options]);
    const family = found.get(key);
    if (!family) found.set(key, { label, icon, schemes: [scheme] });
    else {
      family.schemes.push(scheme);
      if (!family.label.includes(label)) family.label += `, ${label}`;
    }
  }
  return [...found.values()];
}
