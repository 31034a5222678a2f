import { History as HistoryIcon } from "lucide-react";

import { api } from "../api/client";
import { usePages } from "../api/pages";
import type { Schema } from "../api/types";
import { Card } from "../parts/Page";
import { More } from "../parts/Rows";
import { SchemaChanges } from "../parts/SchemaChanges";
import { Empty, Loaded } from "../parts/states";

export function History({ dataset: { id } }: { dataset: Schema<"Dataset"> }) {
  const changes = usePages(["dataset", id, "changes"], (cursor, signal) =>
    api.GET("/v1/datasets/{dataset}/changes", {
      params: { path: { dataset: id }, query: { cursor, limit: 50 } },
      signal,
    }),
  );
  return (
    <Card title="Schema changes" flush>
      <Loaded query={changes}>
        {(all) =>
          all.length ? (
            <SchemaChanges changes={all} />
          ) : (
            <Empty icon={HistoryIcon} title="No change has been found">
              Each harvest after a source&apos;s first records the columns that were added, dropped or retyped.
            </Empty>
          )
        }
      </Loaded>
      <More query={changes} />
    </Card>
  );
}
