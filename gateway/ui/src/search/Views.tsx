import { Anchor, Text } from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";

import { useViews } from "../api/lists";
import { KindIcon } from "../parts/labels";
import { toSql } from "../parts/links";
import { Card } from "../parts/Page";
import { firstRows, spelled } from "../parts/sql";
import { FormError } from "../parts/states";
import { Marked } from "./Marked";
import { hasAll, wordsOf } from "./matching";
import classes from "./Search.module.css";

const AT_FIRST = 3;

/** The gateway's views that have the words. They are not datasets, so the index does not hold them. */
export function Views({ text }: { text: string }) {
  const { data = [], error } = useViews();
  const [isOpen, setOpen] = useState(false);
  const words = wordsOf(text);
  const views = data.filter(({ name, description, columns = [] }) =>
    hasAll(["views", name, description, ...columns.map((column) => column.name)].join(" "), words),
  );
  if (error) return <FormError error={`Gateway views were not searched: ${error.message}`} />;
  if (words.length === 0 || views.length === 0) return null;
  const more = views.length > AT_FIRST && (
    <Anchor component="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
      {isOpen ? "Show fewer" : `Show all ${views.length}`}
    </Anchor>
  );
  return (
    <Card title="Gateway views" actions={more} flush>
      {views.slice(0, isOpen ? undefined : AT_FIRST).map(({ name, description }) => (
        <div key={name} className={classes.hit}>
          <div className={classes.icon}>
            <KindIcon type="gateway_view" />
          </div>
          <div className={classes.body}>
            <Anchor component={Link} {...toSql(firstRows(spelled(["views", name ?? ""])))} fw={600}>
              <Marked text={`views.${name}`} words={words} />
            </Anchor>
            <Text lineClamp={2} c={description ? undefined : "dimmed"}>
              {description ? (
                <Marked text={description} words={words} />
              ) : (
                "A stored query. It opens in the SQL editor."
              )}
            </Text>
          </div>
        </div>
      ))}
    </Card>
  );
}
