import { Input, SegmentedControl } from "@mantine/core";
import { useState } from "react";

import { api, byName } from "../../api/client";
import { Editor } from "../Editor";
import type { Language } from "../editor/setup";
import { putTemplate, type Template } from "../templates/template";
import { Parameters } from "./Parameters";
import { SaveDialog } from "./SaveDialog";

const LANGUAGES: { value: Language; label: string }[] = [
  { value: "sql", label: "SQL" },
  { value: "sparql", label: "SPARQL" },
];

interface TemplateDialogProps {
  /** Without a name, it is new. */
  start: Template;
  onSaved?: (name: string) => void;
  onClose: () => void;
}

export function TemplateDialog({ start, onSaved, onClose }: TemplateDialogProps) {
  const [language, setLanguage] = useState(start.language);
  const [text, setText] = useState(start.text);
  const [parameters, setParameters] = useState(start.parameters);
  return (
    <SaveDialog
      kind="template"
      hint="It runs with the rights of whoever runs it."
      get={(name) => api.GET("/v1/templates/{name}", byName(name))}
      put={(heading) => putTemplate({ ...heading, language, text, parameters })}
      {...{ start, onSaved, onClose }}
    >
      {(error) => (
        <>
          <Input.Wrapper label="Query" description="Write $name where a parameter's value goes." labelElement="div">
            <SegmentedControl
              aria-label="Language"
              size="xs"
              my={6}
              data={LANGUAGES}
              value={language}
              onChange={setLanguage}
            />
            <Editor
              label="The template's query"
              value={text}
              onChange={setText}
              height={180}
              {...{ language, error }}
            />
          </Input.Wrapper>
          <Parameters onChange={setParameters} {...{ language, text, parameters }} />
        </>
      )}
    </SaveDialog>
  );
}
