// Reading the names that SQL has spelled.

export const unquoted = (part: string): string =>
  part.startsWith('"') ? part.slice(1).replace(/""|"$/g, (found) => found.slice(1)) : part;

export const pathOf = (sqlName: string): string[] => sqlName.match(/"(?:[^"]|"")*"|[^".]+/g)?.map(unquoted) ?? [];

export const isSame = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();
