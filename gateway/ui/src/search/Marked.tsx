import { Fragment } from "react";

import { matches } from "./matching";
import classes from "./Search.module.css";

/** A text with the words of the search marked in it. */
export function Marked({ text, words }: { text: string; words: readonly string[] }) {
  const found = words.length > 0 ? matches(text, words) : [];
  return (
    <>
      {found.map(([start, end], index) => (
        <Fragment key={start}>
          {text.slice(found[index - 1]?.[1] ?? 0, start)}
          <mark className={classes.mark}>{text.slice(start, end)}</mark>
        </Fragment>
      ))}
      {text.slice(found.at(-1)?.[1] ?? 0)}
    </>
  );
}
