import { Button, Menu } from "@mantine/core";
import { ChevronDown, FileSliders, View } from "lucide-react";
import { useState } from "react";

import { useMe } from "../../session/me";
import { draftOf } from "../templates/template";
import type { BenchState } from "../useBench";
import { TemplateDialog } from "./TemplateDialog";
import { ViewDialog } from "./ViewDialog";

/** For stewards. Like Run, it takes the selection if there is one. */
export function SaveMenu({ bench: { language, draft, editor } }: { bench: BenchState }) {
  const [saving, setSaving] = useState<{ kind: "view" | "template"; text: string }>();
  const { admin, steward } = useMe();
  if (!admin && !steward) return null;
  const begin = (kind: "view" | "template") => () => setSaving({ kind, text: editor.current?.passage().text ?? "" });
  const close = () => setSaving(undefined);
  return (
    <>
      <Menu position="bottom-end">
        <Menu.Target>
          <Button
            size="xs"
            variant="default"
            disabled={!draft.text.trim()}
            rightSection={<ChevronDown size={14} aria-hidden />}
          >
            Save
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {language === "sql" && (
            <Menu.Item leftSection={<View size={15} aria-hidden />} onClick={begin("view")}>
              Save as view
            </Menu.Item>
          )}
          <Menu.Item leftSection={<FileSliders size={15} aria-hidden />} onClick={begin("template")}>
            Save as template
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {saving?.kind === "view" && <ViewDialog sql={saving.text} onClose={close} />}
      {saving?.kind === "template" && <TemplateDialog start={draftOf(language, saving.text)} onClose={close} />}
    </>
  );
}
