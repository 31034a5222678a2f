import { Center, Loader } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useSyncExternalStore } from "react";

import { cache } from "../api/cache";
import { api, body } from "../api/client";
import { Failure } from "../parts/states";
import { credentials, watch } from "./credentials";
import { MeContext } from "./me";
import { SignIn } from "./SignIn";

/** Shows its children to a signed-in user, and the sign-in page to anyone else, at the same address. */
export function Gate({ children }: { children: ReactNode }) {
  const isSignedIn = useSyncExternalStore(watch, credentials) !== null;
  // Nothing that one user was shown is kept for the next.
  useEffect(
    () => (isSignedIn ? undefined : cache.removeQueries({ predicate: (own) => own.queryKey[0] !== "sign-in" })),
    [isSignedIn],
  );
  return isSignedIn ? <SignedIn>{children}</SignedIn> : <SignIn />;
}

function SignedIn({ children }: { children: ReactNode }) {
  const me = useQuery({ queryKey: ["me"], queryFn: () => body(api.GET("/v1/me")) });
  if (me.data) return <MeContext value={me.data}>{children}</MeContext>;
  return (
    <Center component="main" mih="100dvh">
      {me.error ? <Failure error={me.error} retry={me.refetch} /> : <Loader role="status" aria-label="Signing in" />}
    </Center>
  );
}
