import { Problem } from "../../api/problem";
import { fetchReceipt, queryIdOf } from "../../api/receipts";
import type { Ask } from "../ask";
import { broken } from "../reading/rows";

/** Runs a query again for a file. A proxy can hide a broken connection, so the receipt must say that it succeeded too. */
export async function askAgain(ask: Ask, accept: string, signal: AbortSignal): Promise<Blob> {
  const response = await ask(signal, accept);
  const [id, file] = [queryIdOf(response), await response.blob().catch(() => undefined)];
  const receipt = id ? await fetchReceipt(id, signal) : undefined;
  if (file && receipt?.state === "succeeded") return file;
  throw receipt?.error && receipt.state === "failed" ? new Problem({ ...receipt.error, status: 0 }) : broken();
}
