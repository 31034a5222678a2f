// The ways in which a file's text can be written, each with the option that overrides its detection.
import { counted } from "../parts/words";

export interface Dialect {
  delimiter: string;
  quote: string | null;
  double_quote: boolean;
  encoding: string;
  skip_rows: number;
  header_rows: number;
}

export interface Aspect {
  key: string;
  label: string;
  /** An option's value in words. */
  say: (value: string) => string;
  /** The value that the harvest read it with, where the catalog keeps that. */
  found?: (dialect: Dialect) => string;
  /** What happens without the option, where it does not. */
  otherwise: string;
  choices?: string[];
  example?: string;
  /** It means nothing in a sheet. */
  isCsvOnly?: boolean;
}

function among(words: Record<string, string>): Pick<Aspect, "say" | "choices"> {
  const known = new Map(Object.entries(words));
  return { say: (value) => known.get(value) ?? value, choices: [...known.keys()] };
}

const rows = (value: string) => (value === "0" ? "None" : counted(Number(value), "row"));
const DETECTED = "As each harvest finds it";
const TAB = "Tab";

export const ASPECTS: Aspect[] = [
  {
    key: "delimiter",
    label: "Delimiter",
    say: among({ ",": "Comma", ";": "Semicolon", "|": "Pipe", " ": "Space", "\t": TAB, "\\t": TAB, tab: TAB }).say,
    found: (own) => own.delimiter,
    otherwise: DETECTED,
    example: "One character, or tab",
    isCsvOnly: true,
  },
  {
    key: "quote",
    label: "Quote",
    ...among({ double: "Double quotes", single: "Single quotes", none: "No quotes" }),
    found: (own) => (own.quote === null ? "none" : own.quote === "'" ? "single" : "double"),
    otherwise: DETECTED,
    isCsvOnly: true,
  },
  {
    key: "escape",
    label: "A quote within quotes",
    ...among({ double: "Written twice", backslash: "After a backslash" }),
    found: (own) => (own.double_quote ? "double" : "backslash"),
    otherwise: DETECTED,
    isCsvOnly: true,
  },
  {
    key: "encoding",
    label: "Encoding",
    say: (value) => value.toUpperCase(),
    found: (own) => own.encoding,
    otherwise: DETECTED,
    example: "Such as windows-1250",
    isCsvOnly: true,
  },
  {
    key: "skip_rows",
    label: "Rows skipped at the top",
    say: rows,
    found: (own) => String(own.skip_rows),
    otherwise: "Titles",
    example: "A count, with blank rows",
  },
  {
    key: "header_rows",
    label: "Header",
    say: (value) => (value === "0" ? "No header" : rows(value)),
    choices: ["0", "1", "2", "3", "4", "5"],
    found: (own) => String(own.header_rows),
    otherwise: DETECTED,
  },
  {
    key: "footer_rows",
    label: "Rows left out at the end",
    say: rows,
    otherwise: "Any notes and totals",
    example: "A count, without blank rows",
  },
  {
    key: "decimal",
    label: "Decimal mark",
    ...among({ point: "Point, as in 1,234.5", comma: "Comma, as in 1.234,5" }),
    otherwise: "As the values show",
  },
  {
    key: "date_order",
    label: "Order of dates",
    ...among({ dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" }),
    otherwise: "As the values show",
  },
  {
    key: "null_values",
    label: "Values that mean NULL",
    say: (value) => `Empty fields, and ${value}`,
    otherwise: "Empty fields, and NA or the like among numbers and dates",
    example: "Separated by commas",
  },
];
