import { Button, Center, Code, Divider, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound, LogIn } from "lucide-react";
import { useState } from "react";

import { reach } from "../api/reach";
import { FormError } from "../parts/states";
import { Logo } from "../shell/Logo";
import { keep, whySignedOut } from "./credentials";
import { begin, methods } from "./oidc";

/** Without a token, the browser answers the gateway's offer of Kerberos. */
async function signInWith(token?: string): Promise<void> {
  if (token && /[^!-~]/.test(token)) throw new Error("a token has no spaces, line breaks or accented letters");
  await reach(new Request("/v1/me", { headers: token ? { authorization: `Bearer ${token}` } : {} }));
  keep({ token });
}

export function SignIn() {
  useDocumentTitle("Sign in · vlake");
  const [token, setToken] = useState("");
  const offered = useQuery({ queryKey: ["sign-in"], queryFn: methods }).data;
  const attempt = useMutation({ mutationFn: (way: () => Promise<void>) => way(), meta: { readOnly: true } });
  const hasOthers = offered?.oidc || offered?.kerberos;
  return (
    <Center component="main" mih="100dvh" p="md">
      <Paper withBorder shadow="sm" p="xl" w={420} maw="100%">
        <Stack>
          <Logo />
          <div>
            <Title order={1}>Sign in</Title>
            <Text c="dimmed">Find, query and govern data where it already is.</Text>
          </div>
          <FormError error={attempt.isIdle ? whySignedOut() : attempt.error} />
          {offered?.oidc && (
            <Button leftSection={<LogIn size={16} />} onClick={() => attempt.mutate(begin)}>
              Continue with single sign-on
            </Button>
          )}
          {offered?.kerberos && (
            <Button leftSection={<KeyRound size={16} />} onClick={() => attempt.mutate(() => signInWith())}>
              Continue with Kerberos
            </Button>
          )}
          {hasOthers && <Divider label="or" />}
          <form
            onSubmit={(event) => {
              event.preventDefault();
              attempt.mutate(() => signInWith(token.trim()));
            }}
          >
            <Stack>
              <PasswordInput
                label="Token"
                required
                withAsterisk={false}
                autoFocus={!hasOthers}
                autoComplete="current-password"
                value={token}
                onChange={(event) => setToken(event.currentTarget.value)}
              />
              <Button type="submit" variant={hasOthers ? "default" : "filled"} loading={attempt.isPending}>
                Sign in
              </Button>
            </Stack>
          </form>
          <Text c="dimmed" size="xs">
            An administrator can make you a token. Theirs is in the file <Code>admin-token</Code> of the gateway&apos;s
            data directory.
          </Text>
        </Stack>
      </Paper>
    </Center>
  );
}
