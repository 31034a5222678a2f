// Names and statements, as SQL spells them.

export const KEYWORDS = [
  ...`ALL ANALYZE AND ANY AS ASC BETWEEN BY CASE CAST COLUMNS CROSS CURRENT DESC DESCRIBE DISTINCT ELSE END EXCEPT
    EXISTS EXPLAIN FALSE FILTER FIRST FOLLOWING FROM FULL HAVING ILIKE IN INNER INTERSECT INTERVAL IS JOIN LAST LEFT LIKE
    LIMIT NOT NULL NULLS OFFSET ON OR OUTER OVER PRECEDING RANGE RECURSIVE RIGHT ROW ROWS SCHEMAS SELECT SHOW SOURCES
    TABLES THEN TRUE UNBOUNDED UNION USING VALUES WHEN WHERE WINDOW WITH`.split(/\s+/),
  "GROUP BY",
  "ORDER BY",
  "PARTITION BY",
];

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

export const FIRST_ROWS = 100;

/** The table's name is as SQL takes it. */
export const firstRows = (table: string): string => `SELECT *\nFROM ${table}\nLIMIT ${FIRST_ROWS}`;
