// What the connectors that come with vlake are called. Any other goes by the name in its capabilities.
import {
  Braces,
  CalendarClock,
  Cloud,
  Database,
  FileBox,
  FolderLock,
  FolderOpen,
  FolderSync,
  Globe,
  Grid3x3,
  Hexagon,
  type LucideIcon,
  Network,
  Plug,
  Server,
  Waypoints,
} from "lucide-react";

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
  ["hbase", "HBase", Grid3x3, "rest-gateway:8080"],
  ["hbase+https", "HBase", Grid3x3, "rest-gateway:8080"],
  ["hive", "Hive, Impala", Hexagon, "metastore:9083"],
  ["file", "Local files", FolderOpen, "/srv/data"],
  ["hdfs", "HDFS", Server, "namenode:8020/folder"],
  ["s3", "S3", Cloud, "bucket/folder"],
  ["az", "Azure Storage", Cloud, "container/folder"],
  ["gs", "Google Cloud", Cloud, "bucket/folder"],
  ["sftp", "SFTP", FolderLock, "host/folder/"],
  ["ftp", "FTP", FolderSync, "host/folder/"],
  ["ftps", "FTPS", FolderSync, "host/folder/"],
  ["https", "Web files", Globe, "host/folder/"],
  ["http", "Web files", Globe, "host/folder/"],
  ["api+https", "JSON API", Braces, "host/v1/"],
  ["api+http", "JSON API", Braces, "host/v1/"],
  ["sparql+https", "SPARQL endpoint", Waypoints, "host/sparql"],
  ["sparql+http", "SPARQL endpoint", Waypoints, "host/sparql"],
  ["jobs+https", "Scheduler", CalendarClock, "host:8080/"],
  ["jobs+http", "Scheduler", CalendarClock, "host:8080/"],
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

/** A scheme without its transport: `api` for `api+https`. */
const baseOf = (scheme = "") => scheme.replace(/\+.*/, "");

const OUTPUTS = ["postgres", "postgresql", "file", "hdfs", "s3", "gs", "az", "jobs"];

export const canBeOutput = (scheme?: string): boolean => OUTPUTS.includes(baseOf(scheme));

export const isScheduler = (scheme?: string): boolean => baseOf(scheme) === "jobs";

const USUAL = new Map([
  ["sftp", ["host_key", "private_key"]],
  ["api", ["token"]],
  ["hive", ["locations"]],
  ["jobs", ["template"]],
]);

/** The options that a source is seldom reached without. */
export const usualOptionsOf = (scheme: string): string[] => USUAL.get(baseOf(scheme)) ?? ["endpoint", "region"];

const DECLARED = new Map([
  [
    "api",
    "A name with a path is a table, and further rows give its other options. With none, the URL is the one table.",
  ],
  ["sparql", "A name with a SELECT as its query is a table, beside the graph itself."],
  ["hbase", "Give a table's columns, such as: id text from :key, age bigint from info:age#b"],
]);

/** How its tables are declared, where `NAME.key` options do that. */
export const declaringOf = (scheme: string): string | undefined => DECLARED.get(baseOf(scheme));

/** The scheme of a family that keeps a URL's transport, so that `http` becomes `api+http`. */
export function schemeLike(schemes: string[], present?: string): string | undefined {
  const transport = (scheme?: string) => scheme?.split("+").at(-1);
  return schemes.find((own) => transport(own) === transport(present));
}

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
