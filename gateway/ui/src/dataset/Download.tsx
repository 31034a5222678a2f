import { api } from "../api/client";
import type { Schema } from "../api/types";
import { askSql } from "../results/ask";
import { askAgain } from "../results/download/again";
import { type Choice, DownloadMenu } from "../results/download/DownloadMenu";
import { useViewAs } from "./useViewAs";

const ROWS = [
  { label: "CSV", extension: "csv", accept: "text/csv" },
  { label: "JSON lines", extension: "jsonl", accept: "application/x-ndjson" },
  { label: "Parquet", extension: "parquet", accept: "application/vnd.apache.parquet" },
];
/** Its bytes come with their own name. JSON rows come instead if a policy has since hidden part of the file. */
const BYTES = { label: "The file as it is stored", extension: "json", accept: "*/*" };

export function Download({ dataset }: { dataset: Schema<"Dataset"> }) {
  const [user] = useViewAs();
  if (user) return <DownloadAs dataset={dataset} user={user} />;
  const choice = ({ label, extension, accept }: typeof BYTES): Choice => ({
    label,
    make: async (signal) => {
      let name = `${dataset.name}.${extension}`;
      const ask = async () => {
        const request = { params: { path: { dataset: dataset.id } }, headers: { accept }, signal };
        const { response } = await api.GET("/v1/datasets/{dataset}/content", { ...request, parseAs: "stream" });
        const own = /filename\*=UTF-8''(.+)/.exec(response.headers.get("content-disposition") ?? "")?.[1];
        if (own) name = decodeURIComponent(own);
        return response;
      };
      const content = await askAgain(ask, accept, signal);
      return new File([content], name);
    },
  });
  const groups = [
    { title: "Its bytes", choices: dataset.is_file ? [choice(BYTES)] : [] },
    { title: "All rows that you may read", choices: dataset.sql_name ? ROWS.map(choice) : [] },
  ];
  return <DownloadMenu groups={groups} size="sm" />;
}

/** The stored file is not offered, since it would not be what that user gets. */
function DownloadAs({ dataset: { name, sql_name }, user }: { dataset: Schema<"Dataset">; user: string }) {
  const ask = askSql({ sql: `SELECT * FROM ${sql_name}`, as_user: user });
  const choices = ROWS.map(({ label, extension, accept }): Choice => ({
    label,
    make: async (signal) => new File([await askAgain(ask, accept, signal)], `${name}-as-${user}.${extension}`),
  }));
  return (
    <DownloadMenu groups={[{ title: `All rows that ${user} may read`, choices: sql_name ? choices : [] }]} size="sm" />
  );
}
