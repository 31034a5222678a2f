import { Waypoints } from "lucide-react";

import { Empty, Warnings } from "../parts/states";
import { number } from "../parts/words";
import classes from "./Results.module.css";

/** The most characters that a browser lays out without a long wait. */
const SHOWN = 500_000;

/** The graph that a CONSTRUCT or a DESCRIBE gave. */
export function Turtle({ text }: { text: string }) {
  if (!text.trim()) return <Empty icon={Waypoints} title="The query gave no triples" />;
  const isCut = text.length > SHOWN;
  return (
    <div>
      <Warnings
        warnings={isCut ? [`only the first ${number(SHOWN)} characters are shown; the download has all`] : []}
      />
      <pre className={classes.text}>{isCut ? `${text.slice(0, SHOWN)}…` : text}</pre>
    </div>
  );
}
