// The token lasts as long as the tab. A new tab asks the open ones for it, so it is never in the browser's own files
// for longer than a restored tab would be.

export interface Credentials {
  /** None where the browser sends a Kerberos ticket by itself. */
  token?: string;
  refreshToken?: string;
}

type Message = { kind: "ask" } | { kind: "give"; given: Credentials } | { kind: "signed-out"; token?: string };

const KEY = "vlake.credentials";
const tabs = new BroadcastChannel(KEY);
const watchers = new Set<() => void>();
let current = JSON.parse(sessionStorage.getItem(KEY) ?? "null") as Credentials | null;
let ending: string | undefined;

const tell = (message: Message) => tabs.postMessage(message);

export const credentials = (): Credentials | null => current;

/** Why the user has to sign in again, if they did not sign out. */
export const whySignedOut = (): string | undefined => ending;

export function watch(watcher: () => void): () => void {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

export function keep(given: Credentials | null): void {
  current = given;
  if (given) sessionStorage.setItem(KEY, JSON.stringify(given));
  else sessionStorage.removeItem(KEY);
  watchers.forEach((watcher) => watcher());
}

export function forget(why?: string): void {
  ending = why;
  keep(null);
}

/** Whoever signs out may be leaving the machine, so the tab keeps nothing. A sign-in that lapses keeps its drafts. */
function leave(): void {
  sessionStorage.clear();
  forget();
}

/** Also in the other tabs that have the same token. */
export function signOut(): void {
  tell({ kind: "signed-out", token: current?.token });
  leave();
}

export async function borrow(): Promise<void> {
  const given = await new Promise<Credentials | undefined>((resolve) => {
    const listening = { signal: AbortSignal.timeout(200) };
    listening.signal.addEventListener("abort", () => resolve(undefined));
    tabs.addEventListener(
      "message",
      ({ data }: MessageEvent<Message>) => data.kind === "give" && resolve(data.given),
      listening,
    );
    tell({ kind: "ask" });
  });
  if (given) keep(given);
}

tabs.addEventListener("message", ({ data }: MessageEvent<Message>) => {
  // A refresh token works once, so it stays with the tab that got it.
  if (data.kind === "ask" && current) tell({ kind: "give", given: { token: current.token } });
  if (data.kind === "signed-out" && current && current.token === data.token) leave();
});
