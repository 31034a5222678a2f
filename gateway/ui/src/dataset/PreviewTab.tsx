import { FileQuestion } from "lucide-react";
import { Suspense } from "react";

import type { Schema } from "../api/types";
import { UserPicker } from "../governance/pickers";
import { Card } from "../parts/Page";
import { FIRST_ROWS, firstRows } from "../parts/sql";
import { Empty, Loading, NotPermitted } from "../parts/states";
import { useMe } from "../session/me";
import { Preview } from "./heavy";
import { Inline } from "./Inline";
import { useViewAs } from "./useViewAs";

export function PreviewTab({
  sql_name,
  actions,
  location,
}: Pick<Schema<"Dataset">, "sql_name" | "actions" | "location">) {
  const { admin } = useMe();
  const [user, choose] = useViewAs();
  if (!location && !actions.includes("read")) {
    return (
      <Card flush>
        <NotPermitted>You may see this dataset in the catalog, but not read it. Ask its steward.</NotPermitted>
      </Card>
    );
  }
  if (!sql_name) {
    return (
      <Card flush>
        <Empty icon={FileQuestion} title="It has no rows to show">
          {location
            ? "It lies where no source reaches, so it cannot be queried or downloaded."
            : "This file is not read as a table. Download it to see what it holds."}
        </Empty>
      </Card>
    );
  }
  return (
    <Card
      flush
      title={`Up to ${FIRST_ROWS} rows, as ${user ? `${user} sees` : "you see"} them`}
      actions={
        admin && (
          <Inline>
            <UserPicker label="View as" placeholder="Yourself" value={user} onChange={choose} />
          </Inline>
        )
      }
    >
      <Suspense fallback={<Loading />}>
        <Preview sql={firstRows(sql_name)} asUser={user} height={520} />
      </Suspense>
    </Card>
  );
}
