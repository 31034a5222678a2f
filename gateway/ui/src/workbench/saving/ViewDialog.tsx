import { Input } from "@mantine/core";
import { useState } from "react";

import { api, byName } from "../../api/client";
import { Editor } from "../Editor";
import { SaveDialog } from "./SaveDialog";

export function ViewDialog({ sql: first, onClose }: { sql: string; onClose: () => void }) {
  const [sql, setSql] = useState(first);
  return (
    <SaveDialog
      kind="view"
      start={{ name: "", description: "" }}
      hint="It is read as views.NAME, with each reader's own rights."
      get={(name) => api.GET("/v1/views/{name}", byName(name))}
      put={({ name, description }) =>
        api.PUT("/v1/views/{name}", { ...byName(name), body: { sql, description: description || null } })
      }
      onClose={onClose}
    >
      {(error) => (
        <Input.Wrapper label="Query" labelElement="div">
          <Editor label="The view's query" language="sql" value={sql} onChange={setSql} error={error} height={200} />
        </Input.Wrapper>
      )}
    </SaveDialog>
  );
}
