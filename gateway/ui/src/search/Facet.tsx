import { Anchor, Text, TextInput, UnstyledButton } from "@mantine/core";
import { Check } from "lucide-react";
import { type ReactNode, useId, useState } from "react";

import type { Schema } from "../api/types";
import { counted, number } from "../parts/words";
import classes from "./Search.module.css";

const AT_FIRST = 5;
/** The gateway gives no more values of a facet than this. */
const MOST = 100;

interface FacetProps {
  label: string;
  values: Schema<"FacetValue">[];
  chosen: string[];
  nameOf: (value: string) => string;
  /** In full, where the name is short for it. */
  titleOf?: (value: string) => string;
  toggle: (value: string) => void;
  /** What stands under the values. */
  children?: ReactNode;
}

export function Facet({ label, values, chosen, nameOf, titleOf = nameOf, toggle, children }: FacetProps) {
  const heading = useId();
  const [isOpen, setOpen] = useState(false);
  const [sought, setSought] = useState("");
  // A chosen value may have no count of its own, as a broader tag or a family of content types has not.
  const uncounted = chosen.filter((own) => !values.some(({ value }) => value === own));
  const all: { value: string; count?: number }[] = [...uncounted.map((value) => ({ value })), ...values];
  if (all.length === 0 && !children) return null;

  const isLong = all.length > AT_FIRST + 1;
  const part = sought.trim();
  const shown = all.filter(({ value }, index) => {
    if (!isLong || chosen.includes(value)) return true;
    return isOpen ? `${nameOf(value)}\n${titleOf(value)}`.toLowerCase().includes(part.toLowerCase()) : index < AT_FIRST;
  });
  const isCut = isOpen && values.length >= MOST;
  return (
    <div role="group" aria-labelledby={heading}>
      <Text id={heading} size="xs" fw={650} c="dimmed" px={8} mb={4}>
        {label}
      </Text>
      {isLong && isOpen && (
        <TextInput
          size="xs"
          mx={8}
          mb={4}
          aria-label={`Find under ${label}`}
          placeholder="Find"
          value={sought}
          onChange={(event) => setSought(event.currentTarget.value)}
        />
      )}
      {shown.map(({ value, count }) => (
        <UnstyledButton
          key={value}
          className={classes.value}
          aria-pressed={chosen.includes(value)}
          aria-label={count === undefined ? nameOf(value) : `${nameOf(value)}, ${counted(count, "dataset")}`}
          title={titleOf(value)}
          onClick={() => toggle(value)}
        >
          <span className={classes.valueName}>{nameOf(value)}</span>
          {chosen.includes(value) && <Check size={14} aria-hidden />}
          <span className={classes.count}>{count !== undefined && number(count)}</span>
        </UnstyledButton>
      ))}
      {isCut && part && !all.some(({ value }) => value === part) && (
        <UnstyledButton className={classes.value} onClick={() => toggle(part)}>
          <span className={classes.valueName}>Exactly “{part}”</span>
        </UnstyledButton>
      )}
      {isCut && (
        <Text size="xs" c="dimmed" px={8} py={4}>
          These are the {MOST} commonest. Type any other in full.
        </Text>
      )}
      {isLong && (
        <Anchor component="button" size="xs" px={8} py={4} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? "Show fewer" : `Show ${all.length - shown.length} more`}
        </Anchor>
      )}
      {children}
    </div>
  );
}
