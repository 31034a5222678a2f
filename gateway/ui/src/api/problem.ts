import type { Schema } from "./types";

/** A failure, as the gateway's problem document names it. The code is `unreachable` where no answer came. */
export class Problem extends Error {
  readonly code: string;
  readonly status: number;
  readonly position?: Schema<"Position">;

  constructor(known: Pick<Schema<"Problem">, "code" | "status" | "detail" | "position">) {
    super(known.detail);
    this.code = known.code;
    this.status = known.status;
    this.position = known.position ?? undefined;
  }

  static async of(answer: Response): Promise<Problem> {
    const isOurs = answer.headers.get("content-type")?.startsWith("application/problem+json");
    const known = isOurs ? await answer.json().catch(() => undefined) : undefined;
    const detail = `a proxy or the gateway answered ${answer.status} ${answer.statusText}`;
    return new Problem(known ?? { code: "unreachable", status: answer.status, detail });
  }
}

/** What went wrong, as a sentence. */
export function explain(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  // A message may begin with a name, which keeps its spelling.
  const sentence = text.replace(/^[a-z]+(?=[ ,])/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return /[.?!]$/.test(sentence) ? sentence : `${sentence}.`;
}
