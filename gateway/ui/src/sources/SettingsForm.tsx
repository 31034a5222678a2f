import { Alert, Button, Divider, Group, NativeSelect, SimpleGrid, Stack, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { CircleCheck } from "lucide-react";

import { api, body } from "../api/client";
import { useStores } from "../api/lists";
import type { Schema } from "../api/types";
import { LeaveGuard } from "../parts/LeaveGuard";
import { FormError } from "../parts/states";
import { duration } from "../parts/words";
import type { Connector } from "./connectors";
import {
  type Draft,
  draftOf,
  nameFrom,
  PASSWORD,
  roleOf,
  settingsOf,
  withLoginApart,
  withScheme,
  withValue,
} from "./draft";
import { HarvestProgress } from "./HarvestProgress";
import { BELOW, SecretInput } from "./inputs";
import { isScheduler, kindOf, loginOf } from "./kinds";
import { OptionFields } from "./OptionFields";
import type { Governed } from "./source";
import classes from "./sources.module.css";

type Settings = Schema<"SourceSettings">;

interface SettingsFormProps {
  draft: Draft;
  onChange: (draft: Draft) => void;
  connector?: Connector;
  /** The source that is being changed. */
  stored?: Governed;
  verb: string;
  save: (settings: Settings) => Promise<unknown>;
  /** It is not called if the user has gone to another page meanwhile. */
  onSaved?: () => void;
}

/** Settings hold secrets, so they leave the cache of mutations as soon as the form is gone. */
const FORGOTTEN = { gcTime: 0 };

const ROLES = [
  { value: "input", label: "Input" },
  { value: "output", label: "Output" },
];

export function SettingsForm({ draft, onChange, connector, stored, verb, save, onSaved }: SettingsFormProps) {
  const stores = useStores().data?.map(({ name }) => name) ?? [];
  const settings = settingsOf(draft, connector, stored);
  const connection = { ...settings, name: undefined, store: undefined, role: undefined };
  const saving = useMutation({ ...FORGOTTEN, mutationFn: save });
  const testing = useMutation({
    ...FORGOTTEN,
    mutationFn: (given: Settings) =>
      body(api.POST("/v1/connection-test", { params: { query: { source: stored?.name } }, body: given })),
    meta: { readOnly: true },
  });
  // A result says nothing of other settings than those that were tested.
  const test = JSON.stringify(testing.variables) === JSON.stringify(connection) ? testing : undefined;
  const text = (field: "name" | "url" | "user" | "store" | "role") => ({
    inputWrapperOrder: BELOW,
    autoComplete: "off",
    spellCheck: false,
    value: draft[field],
    onChange: (event: { currentTarget: { value: string } }) =>
      onChange({ ...draft, [field]: event.currentTarget.value }),
  });
  const password = draft.values.get(PASSWORD);
  const secrets = stored?.secrets ?? [];
  const login = loginOf(connector?.scheme);
  const role = roleOf(draft, connector, stored);
  const outputDoes = isScheduler(connector?.scheme) ? "run jobs" : "write";
  const isEdited = JSON.stringify(settings) !== JSON.stringify(settingsOf(draftOf(stored), connector, stored));
  const tidied = (url: string) => withLoginApart({ ...draft, url: withScheme(url, connector) });
  // A new source's name follows its URL until another is typed.
  const isNameProposed = !stored && (!draft.name || draft.name === nameFrom(draft.url));
  const changeUrl = (next: Draft) => onChange(isNameProposed ? { ...next, name: nameFrom(next.url) } : next);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (saving.isPending || JSON.stringify(settings) === "{}") return;
        testing.reset();
        saving.mutate(settings, { onSuccess: onSaved });
      }}
    >
      <Stack>
        <Stack inert={saving.isPending} className={classes.fields}>
          <TextInput
            {...text("url")}
            label="URL"
            required
            placeholder={connector ? kindOf(connector.scheme).example : "Choose a connector, or paste a URL"}
            description={
              connector?.capabilities.remote === false
                ? "A path on the gateway's machine, under a folder that was given to vlake serve --allow-files"
                : "A user and a password in it are moved to their own fields"
            }
            onChange={({ currentTarget: { value: url }, nativeEvent }) => {
              const isPasted = (nativeEvent as InputEvent).inputType === "insertFromPaste";
              changeUrl(isPasted ? tidied(url) : { ...draft, url });
            }}
            onBlur={() => changeUrl(tidied(draft.url))}
          />
          <SimpleGrid cols={{ base: 1, sm: 2 }}>
            {(connector?.capabilities.remote !== false || draft.user || password || secrets.includes(PASSWORD)) && (
              <>
                {(login.user || draft.user) && (
                  <TextInput
                    {...text("user")}
                    label={login.user ?? "User"}
                    description={`An account that can ${role === "output" ? outputDoes : "only read"}`}
                  />
                )}
                <SecretInput
                  label={login.password}
                  description="It is stored encrypted, and never shown"
                  isStored={secrets.includes(PASSWORD)}
                  value={password === undefined ? "" : password}
                  onChange={(value) => onChange(withValue(draft, PASSWORD, value))}
                />
              </>
            )}
            <TextInput
              {...text("name")}
              label="Name"
              required
              description="What queries call it. Letters, digits, _ and -"
            />
            <NativeSelect
              {...text("store")}
              label="Store"
              description="A group of sources that a policy can name"
              data={[...new Set([...stores, draft.store])]}
            />
            {role && (
              <NativeSelect
                {...text("role")}
                value={role}
                label="Role"
                description={`An input is only read. In an output, vlake can also ${outputDoes} when it is asked to`}
                data={ROLES}
              />
            )}
          </SimpleGrid>
          {connector && (
            <>
              <Divider color="var(--vlake-line)" />
              <OptionFields connector={connector} draft={draft} onChange={onChange} secrets={secrets} />
            </>
          )}
        </Stack>
        <Stack gap="sm" className={classes.footer}>
          <FormError error={saving.error ?? test?.error} />
          {test?.data && (
            <Alert color="green" role="status" icon={<CircleCheck size={18} />}>
              Connected in {duration(test.data.milliseconds)}. Nothing has been saved.
            </Alert>
          )}
          {saving.isPending && <HarvestProgress source={draft.name.trim()} askedAt={saving.submittedAt} />}
          <Group justify="flex-end" gap="xs">
            <Button
              variant="default"
              disabled={!draft.url.trim() || saving.isPending}
              loading={test?.isPending}
              onClick={() => {
                saving.reset();
                testing.mutate(connection);
              }}
            >
              Test connection
            </Button>
            <Button type="submit" disabled={JSON.stringify(settings) === "{}"} loading={saving.isPending}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </Stack>
      {isEdited && !saving.isPending && !saving.isSuccess && <LeaveGuard what="source" />}
    </form>
  );
}
