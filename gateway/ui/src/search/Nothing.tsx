import { Button } from "@mantine/core";
import { DatabaseZap, Lock, SearchX } from "lucide-react";
import { Link } from "react-router";

import { Empty } from "../parts/states";
import { useMe } from "../session/me";
import { type Change, type Conditions, NONE } from "./conditions";

export function EmptyCatalog() {
  if (!useMe().admin) {
    return (
      <Empty icon={Lock} title="Nothing is shared with you yet">
        A dataset appears here once a policy allows you to see it. Ask an administrator or its steward for access.
      </Empty>
    );
  }
  const action = (
    <Button component={Link} to="/new-source">
      Add a source
    </Button>
  );
  return (
    <Empty icon={DatabaseZap} color="lake" title="Add your first source" action={action}>
      The catalog has no datasets yet. Connect a database or a folder of files, and its tables can be found and queried
      here. The data stays where it is.
    </Empty>
  );
}

export function NoMatch({ conditions: { q, ...filters }, change }: { conditions: Conditions; change: Change }) {
  const hasBoth = q !== undefined && Object.keys(filters).length > 0;
  const action = (
    <Button variant="default" onClick={() => change(hasBoth ? { ...NONE, q } : NONE)}>
      {hasBoth ? "Search without the filters" : "Show all datasets"}
    </Button>
  );
  return (
    <Empty icon={SearchX} title="No dataset matches" action={action}>
      {q && "Every word must match, and one of fewer than three letters must match whole. "}
      Only datasets that you may see are searched.
    </Empty>
  );
}
