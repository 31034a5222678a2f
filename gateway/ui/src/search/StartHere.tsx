import { Anchor, Button, CloseButton, Group, Text, Title } from "@mantine/core";
import { Play } from "lucide-react";
import { Link } from "react-router";

import { useTemplates } from "../api/lists";
import { toSql } from "../parts/links";
import { useMe } from "../session/me";
import classes from "./Search.module.css";

const MOST = 3;

/** A first result in one click, from the catalog's own templates. */
export function StartHere({ onDismiss }: { onDismiss: () => void }) {
  const { admin } = useMe();
  const { data: templates = [] } = useTemplates();
  const ready = templates.flatMap(({ name, description, sql, parameters }) =>
    sql && !parameters?.length ? [{ name, description, sql }] : [],
  );
  return (
    <section className={classes.start} aria-labelledby="start-here">
      <Group wrap="nowrap" align="flex-start" gap="xs">
        <Group flex={1} gap="2px 16px" align="baseline" mt={2}>
          <Title order={2} size="h3" id="start-here">
            Start here
          </Title>
          <Text c="dimmed" flex="1 1 240px">
            One query can join tables from any of your sources.
          </Text>
          <Anchor component={Link} to="/sql">
            Write a query
          </Anchor>
          {templates.length > 0 && (
            <Anchor component={Link} to="/templates">
              All templates
            </Anchor>
          )}
          {admin && (
            <Anchor component={Link} to="/new-source">
              Add a source
            </Anchor>
          )}
        </Group>
        <CloseButton aria-label="Dismiss Start here" onClick={onDismiss} />
      </Group>
      {ready.length > 0 && (
        <div className={classes.templates}>
          {ready.slice(0, MOST).map(({ name, description, sql }, index) => (
            <div key={name} className={classes.template}>
              <div className={classes.body}>
                <Text fw={600}>{name}</Text>
                <Text c="dimmed" lineClamp={2}>
                  {description}
                </Text>
              </div>
              <Button
                component={Link}
                {...toSql(sql, true)}
                variant={index === 0 ? "filled" : "light"}
                size="xs"
                flex="none"
                aria-label={`Run ${name}`}
                leftSection={<Play size={13} aria-hidden />}
              >
                Run
              </Button>
            </div>
          ))}
        </div>
      )}
    </section>
  );
}
