import { Problem } from "./problem";

/** `fetch`, but any answer other than a success is thrown as a `Problem`. */
export async function reach(request: Request): Promise<Response> {
  const answer = await fetch(request).catch((cause: unknown) => {
    if (request.signal.aborted) throw cause;
    throw new Problem({ code: "unreachable", status: 0, detail: "the gateway cannot be reached; check that it runs" });
  });
  if (!answer.ok) throw await Problem.of(answer);
  return answer;
}
