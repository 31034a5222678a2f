import { Problem } from "./problem";

export const conflict = (detail: string) => new Problem({ code: "conflict", status: 409, detail });

export async function isThere(lookUp: Promise<unknown>): Promise<boolean> {
  try {
    await lookUp;
    return true;
  } catch (error) {
    if (error instanceof Problem && error.code === "not_found") return false;
    throw error;
  }
}

/** A PUT replaces what has its name, so a form for something new first checks that a GET finds nothing. */
export async function requireUnused(kind: string, name: string, lookUp: Promise<unknown>): Promise<void> {
  if (await isThere(lookUp)) throw conflict(`there is already a ${kind} named "${name}"; choose another name`);
}
