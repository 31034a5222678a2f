import { borrow, credentials, forget, keep } from "./credentials";
import { CALLBACK, finish } from "./oidc";

/** A link's `#token=…` never reaches a server, and leaves the address bar at once. */
function takeLinkedToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  history.replaceState(null, "", location.pathname + location.search);
  keep({ token });
  return true;
}

/** Finds out who is signed in, before the first page is drawn. */
export async function resume(): Promise<void> {
  addEventListener("hashchange", () => takeLinkedToken() && location.reload());
  if (location.origin + location.pathname === CALLBACK) await finish().catch((error: Error) => forget(error.message));
  else if (!takeLinkedToken() && !credentials()) await borrow();
}
