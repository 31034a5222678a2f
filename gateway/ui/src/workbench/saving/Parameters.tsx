import { Button, Group, Input, NativeSelect, Stack, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";

import { RemoveRow } from "../../parts/RemoveRow";
import { parametersIn } from "../completion/scope";
import { newParameter, type Parameter, type Template, typesIn } from "../templates/template";

interface ParametersProps extends Pick<Template, "language" | "text" | "parameters"> {
  onChange: (parameters: Parameter[]) => void;
}

/** Declares a template's parameters. */
export function Parameters({ language, text, parameters, onChange }: ParametersProps) {
  const undeclared = parametersIn(text).find((name) => !parameters.some((own) => own.name === name));
  const row = (parameter: Parameter, index: number) => {
    const change = (own: Partial<Parameter>) => onChange(parameters.with(index, { ...parameter, ...own }));
    const field = (key: "name" | "default" | "description", label: string, width: number) => (
      <TextInput
        size="xs"
        flex={`${width} 1 ${width}px`}
        aria-label={label}
        placeholder={label}
        required={key === "name"}
        value={parameter[key] ?? ""}
        onChange={({ currentTarget: { value } }) => change({ [key]: value || (key === "name" ? "" : undefined) })}
      />
    );
    return (
      <Group key={index} role="group" aria-label={`Parameter ${index + 1}`} gap={6}>
        {field("name", "Name", 120)}
        <NativeSelect
          size="xs"
          w={112}
          aria-label="Type"
          data={[...new Set([...typesIn(language), parameter.type])]}
          value={parameter.type}
          onChange={(event) => change({ type: event.currentTarget.value })}
        />
        {field("default", "Default, if any", 140)}
        {field("description", "Description", 220)}
        <RemoveRow what={`parameter ${index + 1}`} onClick={() => onChange(parameters.toSpliced(index, 1))} />
      </Group>
    );
  };
  return (
    <Input.Wrapper label="Parameters" labelElement="div">
      <Stack gap={8} mt={4}>
        {parameters.map(row)}
        <Button
          size="xs"
          variant="default"
          mr="auto"
          leftSection={<Plus size={14} aria-hidden />}
          onClick={() => onChange([...parameters, newParameter(undeclared ?? "")])}
        >
          {undeclared ? `Add $${undeclared}` : "Add a parameter"}
        </Button>
      </Stack>
    </Input.Wrapper>
  );
}
