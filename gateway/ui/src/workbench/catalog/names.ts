// Names, as SQL spells them.
import { KEYWORDS } from "../completion/vocabulary";

/** Without quotes, each of these is syntax or a function somewhere. */
const RESERVED = new Set(
  [
    ...KEYWORDS.flatMap((phrase) => phrase.split(" ")),
    ...`array at current_catalog current_date current_time current_timestamp current_user default exclude fetch for into
      lateral localtime localtimestamp natural qualify session_user struct table top user`.split(/\s+/),
  ].map((word) => word.toLowerCase()),
);

export const isReserved = (word: string): boolean => RESERVED.has(word.toLowerCase());

export const quoted = (name: string): string =>
  /^[a-z_][a-z0-9_]*$/.test(name) && !isReserved(name) ? name : `"${name.replaceAll('"', '""')}"`;

export const spelled = (path: string[]): string => path.map(quoted).join(".");

export const unquoted = (part: string): string =>
  part.startsWith('"') ? part.slice(1).replace(/""|"$/g, (found) => found.slice(1)) : part;

export const pathOf = (sqlName: string): string[] => sqlName.match(/"(?:[^"]|"")*"|[^".]+/g)?.map(unquoted) ?? [];

export const isSame = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();
