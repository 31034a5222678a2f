import { Button, Center } from "@mantine/core";
import { type ReactNode, useState } from "react";

import { number } from "../parts/words";
import classes from "./sources.module.css";

interface FewProps<T> {
  label: string;
  items: T[];
  children: (item: T) => ReactNode;
}

/** The start of a list that is already fetched, and may be very long. */
export function Few<T>({ label, items, children }: FewProps<T>) {
  const [count, setCount] = useState(5);
  return (
    <>
      <ul className={classes.lines} aria-label={label}>
        {items.slice(0, count).map((item, at) => (
          <li key={at} className={classes.line}>
            {children(item)}
          </li>
        ))}
      </ul>
      {items.length > count && (
        <Center pb="sm">
          <Button variant="default" size="xs" onClick={() => setCount(count + 100)}>
            Show more ({number(items.length - count)} left)
          </Button>
        </Center>
      )}
    </>
  );
}
