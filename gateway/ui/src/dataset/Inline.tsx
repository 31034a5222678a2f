import type { ReactNode } from "react";

import classes from "./Inline.module.css";

/** A field with its label beside it, low enough for a card's heading. */
export function Inline({ children }: { children: ReactNode }) {
  return <div className={classes.inline}>{children}</div>;
}
