// The field for each kind of option.
import { Badge, Button, Group, Input, NativeSelect, PasswordInput, Textarea, TextInput } from "@mantine/core";
import { type ClipboardEvent, type ReactNode, useState } from "react";

import { number } from "../parts/words";
import type { Option } from "./connectors";
import classes from "./sources.module.css";

interface FieldProps {
  label?: string;
  "aria-label"?: string;
  description?: ReactNode;
  value: string;
  onChange: (value: string) => void;
}

/** With the description below, the fields of a row line up. */
export const BELOW: Input.Wrapper.Props["inputWrapperOrder"] = ["label", "input", "error", "description"];

interface TextFieldProps extends FieldProps {
  isSecret?: boolean;
  /** It has several lines from the start. */
  isLong?: boolean;
  placeholder?: string;
  error?: string;
  autoFocus?: boolean;
}

/** A field of one line would lose the line breaks of a pasted certificate or key, so it grows to take them. */
function TextField({ isSecret, isLong, onChange, ...given }: TextFieldProps) {
  const [hasGrown, setHasGrown] = useState(false);
  const shared = {
    ...given,
    inputWrapperOrder: BELOW,
    spellCheck: false,
    // Otherwise a browser fills in the token that it saved at sign-in.
    autoComplete: isSecret ? "new-password" : "off",
    onChange: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  if (isLong || hasGrown || given.value.includes("\n")) {
    return (
      <Textarea
        {...shared}
        rows={3}
        resize="vertical"
        autoFocus={hasGrown}
        classNames={{ input: isSecret ? classes.masked : "" }}
      />
    );
  }
  const onPaste = (event: ClipboardEvent) => {
    const text = event.clipboardData.getData("text");
    if (!text.trim().includes("\n")) return;
    event.preventDefault();
    setHasGrown(true);
    onChange(text);
  };
  return isSecret ? <PasswordInput {...shared} onPaste={onPaste} /> : <TextInput {...shared} onPaste={onPaste} />;
}

interface SecretInputProps extends Omit<FieldProps, "value" | "onChange"> {
  label: string;
  isStored: boolean;
  /** Null removes the stored one. */
  value: string | null;
  onChange: (value: string | null) => void;
}

export function SecretInput({ isStored, value, onChange, ...field }: SecretInputProps) {
  const [isReplacing, setIsReplacing] = useState(false);
  if (value || (value !== null && (!isStored || isReplacing))) {
    const placeholder = isStored ? "Leave empty to keep the stored one" : undefined;
    return (
      <TextField
        {...field}
        isSecret
        value={value}
        onChange={onChange}
        placeholder={placeholder}
        autoFocus={isReplacing}
      />
    );
  }
  const button = (verb: string, act: () => void) => (
    <Button variant="default" size="compact-sm" fw={500} aria-label={`${verb} ${field.label}`} onClick={act}>
      {verb}
    </Button>
  );
  return (
    <Input.Wrapper {...field} labelElement="div" inputWrapperOrder={BELOW}>
      <Group gap="xs" mih={36} mb={5}>
        <Badge color={value === null ? "red" : "green"}>{value === null ? "Will be removed" : "Stored"}</Badge>
        {value === null ? button("Keep", () => onChange("")) : button("Remove", () => onChange(null))}
        {value !== null && button("Replace", () => setIsReplacing(true))}
      </Group>
    </Input.Wrapper>
  );
}

/** These are typed over several lines, where Enter must not send the form. */
const LONG = ["query", "columns", "fixed_params"];

export function OptionInput({ option, hint, ...field }: FieldProps & { option: Option; hint?: string }) {
  const types = [option.type].flat();
  const choices = option.enum ?? (types.includes("boolean") ? ["true", "false"] : undefined);
  if (choices) {
    return (
      <NativeSelect
        {...field}
        inputWrapperOrder={BELOW}
        data={[{ value: "", label: "Not set" }, ...choices]}
        onChange={(event) => field.onChange(event.currentTarget.value)}
      />
    );
  }
  if (option.type === "integer") {
    const { minimum = 0, maximum = Number.MAX_SAFE_INTEGER } = option;
    const range = `${number(minimum)} to ${number(maximum)}`;
    const fits = /^\d+$/.test(field.value) && Number(field.value) >= minimum && Number(field.value) <= maximum;
    return (
      <TextField
        {...field}
        placeholder={range}
        error={field.value && !fits ? `A whole number from ${range}` : undefined}
      />
    );
  }
  return (
    <TextField
      {...field}
      isLong={LONG.includes(option.key)}
      placeholder={types.includes("array") ? "Separated by commas" : hint}
    />
  );
}
