import { Badge, Button, Group, Paper, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { FileSliders, Plus, SearchX } from "lucide-react";
import { useState } from "react";
import { NavLink, useNavigate, useParams } from "react-router";

import { to } from "../parts/links";
import { Empty, Loaded } from "../parts/states";
import { useMe } from "../session/me";
import { Note } from "./catalog/Branch";
import { QueryPage } from "./QueryPage";
import { TemplateDialog } from "./saving/TemplateDialog";
import { Searchable } from "./Searchable";
import { draftOf, type Template, useExactTemplates } from "./templates/template";
import { TemplateForm } from "./templates/TemplateForm";
import classes from "./Workbench.module.css";

const WHAT = "A template is a stored query in SQL or SPARQL, which anyone fills in as a form.";

function List({ templates }: { templates: Template[] }) {
  const [search, setSearch] = useState("");
  const found = templates.filter((own) =>
    `${own.name} ${own.description}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  return (
    <Searchable label="Find a template" value={search} onChange={setSearch}>
      {found.map(({ name, description, language }) => (
        <NavLink key={name} to={to.template(name)} caseSensitive className={classes.choice}>
          <Group justify="space-between" gap={6} wrap="nowrap">
            <Text fw={600}>{name}</Text>
            <Badge size="sm" color="gray" flex="none">
              {language.toUpperCase()}
            </Badge>
          </Group>
          <Text c="dimmed" size="xs" lineClamp={2}>
            {description}
          </Text>
        </NavLink>
      ))}
      {!found.length && <Note>No template matches.</Note>}
    </Searchable>
  );
}

export function TemplatesPage() {
  const { name } = useParams();
  const navigate = useNavigate();
  const me = useMe();
  const mayChange = me.admin || me.steward;
  const templates = useExactTemplates();
  const [isAdding, adding] = useDisclosure();
  const chosen = templates.data?.find((own) => own.name === name);
  const add = (variant: string) =>
    mayChange && (
      <Button size="xs" variant={variant} leftSection={<Plus size={14} aria-hidden />} onClick={adding.open}>
        New template
      </Button>
    );
  async function show(saved: string) {
    await templates.refetch();
    await navigate(to.template(saved));
  }

  const none = (
    <Paper withBorder>
      <Empty icon={FileSliders} title="No templates yet" action={add("filled")}>
        {WHAT} {!mayChange && "A steward can add one."}
      </Empty>
    </Paper>
  );
  const unchosen = (
    <Paper withBorder h="100%" style={{ alignContent: "center" }}>
      {name ? (
        <Empty icon={SearchX} title="Not found, or not yours to see">
          There is no template named {name} that you could run.
        </Empty>
      ) : (
        <Empty icon={FileSliders} title="Choose a template">
          {WHAT}
        </Empty>
      )}
    </Paper>
  );
  const some = (all: Template[]) => (
    <div className={classes.templates}>
      <Paper component="nav" aria-label="Templates" withBorder className={classes.shelf}>
        <List templates={all} />
        {mayChange && (
          <Group p={8} grow className={classes.tools}>
            {add("default")}
          </Group>
        )}
      </Paper>
      {/* An edit makes the results of the old text no longer this template's. */}
      {chosen ? <TemplateForm key={JSON.stringify(chosen)} template={chosen} mayChange={mayChange} /> : unchosen}
    </div>
  );
  return (
    <QueryPage tab="templates">
      <Loaded query={templates}>{(all) => (all.length || name ? some(all) : none)}</Loaded>
      {isAdding && <TemplateDialog start={draftOf("sql", "")} onSaved={show} onClose={adding.close} />}
    </QueryPage>
  );
}
