import { Box, Button, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { Pencil, SlidersHorizontal, Trash2 } from "lucide-react";
import { type FormEvent, useState } from "react";
import { useNavigate, useSearchParams } from "react-router";

import { api, byName } from "../../api/client";
import { Confirm } from "../../parts/Confirm";
import { done } from "../../parts/labels";
import { Card } from "../../parts/Page";
import { Empty } from "../../parts/states";
import { askTemplate } from "../../results/ask";
import { Results } from "../../results/Results";
import { useRun } from "../../results/useRun";
import { Editor } from "../Editor";
import { RunButtons } from "../RunButtons";
import { TemplateDialog } from "../saving/TemplateDialog";
import { Field } from "./Field";
import type { Parameter, Template } from "./template";

function Changes({ template }: { template: Template }) {
  const { name } = template;
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  async function remove() {
    await api.DELETE("/v1/templates/{name}", byName(name));
    done(`Deleted the template ${name}`);
    await navigate("/templates", { replace: true });
  }
  return (
    <>
      <Button
        size="xs"
        variant="default"
        leftSection={<Pencil size={14} aria-hidden />}
        onClick={() => setDialog("edit")}
      >
        Edit
      </Button>
      <Button
        size="xs"
        variant="default"
        leftSection={<Trash2 size={14} aria-hidden />}
        onClick={() => setDialog("delete")}
      >
        Delete
      </Button>
      {dialog === "edit" && <TemplateDialog start={template} onClose={close} />}
      {dialog === "delete" && (
        <Confirm title={`Delete ${name}?`} verb="Delete" act={remove} onClose={close}>
          Nobody will be able to run it, here or by the API.
        </Confirm>
      )}
    </>
  );
}

/** The values of the last run are kept in the address, which fills the form and runs nothing. */
export function TemplateForm({ template, mayChange }: { template: Template; mayChange: boolean }) {
  const { name, description, language, text, parameters } = template;
  const [address, setAddress] = useSearchParams();
  const [typed, setTyped] = useState(() => new Map(address));
  const run = useRun();
  const valueOf = (parameter: Parameter) => typed.get(parameter.name) ?? parameter.default ?? "";
  function submit(event: FormEvent) {
    event.preventDefault();
    if (run.state === "running") return;
    const given = parameters
      .map((own): [string, string] => [own.name, own.type === "text" ? valueOf(own) : valueOf(own).trim()])
      .filter(([, value], index) => value !== "" || parameters[index]?.type === "text");
    setAddress(given, { replace: true, preventScrollReset: true });
    void run.start(askTemplate(name, Object.fromEntries(given)));
  }
  const idle = (
    <Empty icon={SlidersHorizontal} title="Run it to see its rows">
      It runs with your own rights.
    </Empty>
  );
  return (
    <Stack mih="100%">
      <Card title={name} actions={mayChange && <Changes template={template} />}>
        <Stack component="form" gap="sm" onSubmit={submit}>
          {description && <Text style={{ overflowWrap: "anywhere" }}>{description}</Text>}
          <Editor label={`The query of ${name}`} language={language} value={text} error={run.error} />
          {parameters.length > 0 && (
            <SimpleGrid minColWidth={220} spacing="sm" style={{ alignItems: "end", overflowWrap: "anywhere" }}>
              {parameters.map((parameter) => (
                <Field
                  key={parameter.name}
                  parameter={parameter}
                  value={valueOf(parameter)}
                  onChange={(value) => setTyped((old) => new Map(old).set(parameter.name, value))}
                />
              ))}
            </SimpleGrid>
          )}
          <Group gap={8}>
            <RunButtons run={run} />
          </Group>
        </Stack>
      </Card>
      <Box flex="1 0 320px" pos="relative">
        <Box pos="absolute" inset={0}>
          <Results run={run} height="100%" idle={idle} isSparql={language === "sparql"} />
        </Box>
      </Box>
    </Stack>
  );
}
