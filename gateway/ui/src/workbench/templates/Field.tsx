import { NativeSelect, TextInput } from "@mantine/core";

import { TagPicker } from "../../governance/pickers";
import type { Parameter } from "./template";

const EXAMPLES = new Map([
  ["integer", "A whole number"],
  ["decimal", "Such as 12.50"],
  ["double", "A number"],
  ["timestamp", "Such as 2030-01-31T09:00:00Z"],
  ["iri", "An IRI"],
  ["dataset", "A dataset's name"],
]);

interface FieldProps {
  parameter: Parameter;
  value: string;
  onChange: (value: string) => void;
}

/** Numbers are typed as text, which keeps all their digits. The gateway checks them. */
export function Field({ parameter: { name, type, description, default: usual }, value, onChange }: FieldProps) {
  const labels = { label: name, description: description ? `${description} (${type})` : type };
  if (type === "tag")
    return <TagPicker {...labels} placeholder={usual} value={value || null} onChange={(tag) => onChange(tag ?? "")} />;
  const common = {
    ...labels,
    value,
    required: usual === undefined,
    onChange: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  // A value from the address is shown as it is, even if the field would not offer it.
  if (type === "boolean")
    return <NativeSelect {...common} data={[...new Set([usual ?? "", "true", "false", value])]} />;
  const isDate = type === "date" && (value === "" || isDay(value));
  const placeholder = type === "text" ? undefined : (usual ?? EXAMPLES.get(type));
  return <TextInput {...common} type={isDate ? "date" : "text"} placeholder={placeholder} autoComplete="off" />;
}

const isDay = (text: string) => new Date(text).toJSON()?.slice(0, 10) === text;
