// How one file is corrected through its source's options.

import { getDataset } from "../api/datasets";
import { isThere } from "../api/guards";
import type { Schema } from "../api/types";
import { columnName, itemsOf, namesOf, patternOf } from "./patterns";
import { changeSource, getSource, type Governed } from "./source";
import { warningsAbout } from "./warnings";

export const TEXT_COLUMNS = "text_columns";

export interface Correction {
  /** By option. One that is empty is detected. */
  values: Record<string, string>;
  textColumns: string[];
}

export const ownPattern = (dataset: Schema<"Dataset">): string => patternOf(namesOf(dataset)[0]);

const textEntry = (dataset: Schema<"Dataset">, column: string) => patternOf(columnName(dataset, column));

/** What is set for this dataset alone. Wider patterns are not touched, since other files depend on them. */
export function correctionOf(dataset: Schema<"Dataset">, { options }: Governed, keys: string[]): Correction {
  const entries = itemsOf(options[TEXT_COLUMNS]);
  return {
    values: Object.fromEntries(keys.map((key) => [key, options[`${ownPattern(dataset)}.${key}`] ?? ""])),
    textColumns: dataset.variables.map(({ name }) => name).filter((name) => entries.includes(textEntry(dataset, name))),
  };
}

/** The options that differ from the source's. */
export function changesOf(dataset: Schema<"Dataset">, source: Governed, wanted: Correction) {
  const entries = (columns: string[]) => columns.map((column) => textEntry(dataset, column));
  const [before, after] = [entries(correctionOf(dataset, source, []).textColumns), entries(wanted.textColumns)];
  const changes = Object.entries(wanted.values)
    .map(([key, value]): [string, string] => [`${ownPattern(dataset)}.${key}`, value])
    .filter(([key, value]) => value !== (source.options[key] ?? ""));
  if (before.toSorted().join() !== after.toSorted().join()) {
    const others = itemsOf(source.options[TEXT_COLUMNS]).filter((entry) => !before.includes(entry));
    changes.push([TEXT_COLUMNS, [...others, ...after].join(",")]);
  }
  return new Map(changes.map(([key, value]) => [key, value || null]));
}

/** A harvest leaves out a file that its options make unreadable, so such a correction is taken back. */
export async function correct(dataset: Schema<"Dataset">, wanted: Correction): Promise<void> {
  // All tables share one list of text columns, so it is changed as it stands now.
  const source = await getSource(dataset.source);
  const changes = changesOf(dataset, source, wanted);
  const changed = await changeSource(source.name, { options: Object.fromEntries(changes) });
  if (!(await isThere(getDataset(dataset.id)))) {
    const before = [...changes.keys()].map((key) => [key, source.options[key] ?? null]);
    await changeSource(source.name, { options: Object.fromEntries(before) });
    const why = warningsAbout(changed, dataset).join("; ") || "its files would form other tables";
    throw new Error(`this was taken back, since the dataset would be gone: ${why}`);
  }
}
