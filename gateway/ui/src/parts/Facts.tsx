import type { ReactNode } from "react";

import classes from "./Facts.module.css";

/** Without a value it is left out, unless it has words for having none. */
export type Fact = [name: string, value: ReactNode, none?: string];

interface FactsProps {
  facts: Fact[];
  /** Each name beside its value, above it in one column, or above it in three. */
  layout: "beside" | "column" | "row";
}

export function Facts({ facts, layout }: FactsProps) {
  return (
    <dl className={classes.facts} data-layout={layout}>
      {facts
        .filter(([, value, none]) => value || none)
        .map(([name, value, none], index) => (
          <div key={index}>
            <dt>{name}</dt>
            <dd data-none={!value || undefined}>{value || none}</dd>
          </div>
        ))}
    </dl>
  );
}
