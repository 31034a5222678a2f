import { Button, Menu } from "@mantine/core";
import { ChevronDown } from "lucide-react";

import { askSparql } from "../results/ask";
import { Results } from "../results/Results";
import { Bench } from "./Bench";
import { QueryPage } from "./QueryPage";
import { SaveMenu } from "./saving/SaveMenu";
import { STARTERS } from "./starters";
import { Suggestions } from "./Suggestions";
import { useBench } from "./useBench";
import classes from "./Workbench.module.css";

export function SparqlPage() {
  const bench = useBench("sparql", askSparql);
  const suggestions = STARTERS.map(({ query, ...own }) => ({ ...own, take: () => bench.open(query, true) }));
  const examples = (
    <Menu position="bottom-start">
      <Menu.Target>
        <Button size="xs" variant="default" rightSection={<ChevronDown size={14} aria-hidden />}>
          Examples
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {suggestions.map(({ name, take }) => (
          <Menu.Item key={name} onClick={take}>
            {name}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
  const hint = "SPARQL answers about datasets, and never with their rows. The usual prefixes need no declaration.";
  return (
    <QueryPage tab="sparql">
      <div className={classes.bench}>
        <Bench
          bench={bench}
          placeholder="Write a query of the catalog's graph."
          tools={examples}
          options={<SaveMenu bench={bench} />}
        >
          <Results
            run={bench.run}
            height="100%"
            isSparql
            idle={<Suggestions title="Ask about the catalog" hint={hint} suggestions={suggestions} />}
          />
        </Bench>
      </div>
    </QueryPage>
  );
}
