import { appendFileSync } from "node:fs";

import { required } from "../e2e/gateway";

/** Adds a line for `tests/bench/web.py` to read: lists of milliseconds, or the one count of bytes. */
export const record = (figures: Record<string, number[] | number>) =>
  appendFileSync(required("VLAKE_FIGURES"), `${JSON.stringify(figures)}\n`);
