// Making a token: how long it lasts, and the one time that it is shown.
import { Button, Group, Modal, Select, Stack, Text, TextInput } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";

export const USUAL_LIFETIME = "90d";
const FOR_EVER = "never";
const LIFETIMES = [
  { value: "1h", label: "After an hour" },
  { value: "12h", label: "After 12 hours" },
  { value: "7d", label: "After 7 days" },
  { value: "30d", label: "After 30 days" },
  { value: USUAL_LIFETIME, label: "After 90 days" },
  { value: "365d", label: "After a year" },
  { value: FOR_EVER, label: "Only when it is revoked" },
];

export const expiry = (lifetime: string) => (lifetime === FOR_EVER ? {} : { expires_in: lifetime });

export function LifetimeField({
  onChange,
  ...props
}: {
  description?: string;
  value: string;
  onChange: (lifetime: string) => void;
}) {
  return (
    <Select
      label="The token ends"
      data={LIFETIMES}
      allowDeselect={false}
      onChange={(own) => own && onChange(own)}
      {...props}
    />
  );
}

export function ShownOnce({ user, token, onClose }: { user: string; token: string; onClose: () => void }) {
  const clipboard = useClipboard();
  const Icon = clipboard.copied ? Check : Copy;
  return (
    <Modal opened title={`A token for ${user}`} size="lg" onClose={onClose} closeOnClickOutside={false}>
      <Stack>
        <Text>Copy it now. The gateway keeps only its hash, so it cannot be shown again.</Text>
        <Group gap="xs" align="flex-start" wrap="nowrap">
          <TextInput
            aria-label="Token"
            readOnly
            flex={1}
            value={token}
            onFocus={({ target }) => target.select()}
            error={clipboard.error && "The browser did not let it be copied. Select it, and copy it yourself."}
            styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)" } }}
          />
          <Button data-autofocus leftSection={<Icon size={15} aria-hidden />} onClick={() => clipboard.copy(token)}>
            {clipboard.copied ? "Copied" : "Copy"}
          </Button>
        </Group>
        <Group justify="flex-end">
          <Button variant="default" onClick={onClose}>
            Done
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
