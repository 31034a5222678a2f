import type { Schema } from "../../api/types";

export function Plan({ receipt }: { receipt: Schema<"Receipt"> }) {
  return receipt.id;
}
