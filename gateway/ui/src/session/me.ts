import { createContext, use } from "react";

import type { Schema } from "../api/types";

export const MeContext = createContext<Schema<"Me"> | undefined>(undefined);

/** The signed-in user. `admin` and `steward` only decide what is offered: the gateway checks each request. */
export function useMe(): Schema<"Me"> {
  const me = use(MeContext);
  if (!me) throw new Error("nobody is signed in");
  return me;
}
