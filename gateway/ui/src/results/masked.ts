import type { Schema } from "../api/types";
import type { Column } from "./answer";

/** A receipt names the datasets' columns and not the answer's, so one is taken as masked only if its name leaves no doubt. */
export function maskedColumns(columns: Column[], receipt?: Schema<"Receipt">): boolean[] {
  return columns.map(({ name }) => {
    const uses = receipt?.columns.filter((use) => use.name === name) ?? [];
    return (
      uses.length > 0 && uses.every((use) => use.masked) && columns.filter((own) => own.name === name).length === 1
    );
  });
}
