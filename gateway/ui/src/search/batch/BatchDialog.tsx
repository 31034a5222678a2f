import { Button, Group, Stack, Text } from "@mantine/core";
import { useDidUpdate } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";

import { api, body } from "../../api/client";
import { Problem } from "../../api/problem";
import type { Schema } from "../../api/types";
import { FormModal } from "../../parts/FormDialog";
import { done } from "../../parts/labels";
import { FormError } from "../../parts/states";
import { counted } from "../../parts/words";
import { described, isEmpty } from "../conditions";
import type { Target } from "../useSelection";
import { Fields } from "./Fields";
import type { Operation } from "./operations";
import { type Draft, lack, PLANS } from "./plans";
import { Review } from "./Review";

const send = (batch: Schema<"Batch">) => body(api.POST("/v1/datasets/batch", { body: batch }));

function selector(target: Target): Schema<"Batch"> {
  if ("ids" in target) return { datasets: target.ids };
  return { search: isEmpty(target.conditions) ? { q: "*" } : target.conditions };
}

function scope(target: Target): string {
  if ("ids" in target) return `For the ${counted(target.count, "dataset")} that you selected.`;
  if (isEmpty(target.conditions)) return "For every dataset that you can see.";
  const conditions = described(target.conditions).map(({ text }) => text);
  return `For every dataset that matches ${conditions.join(" · ")}`;
}

interface BatchDialogProps {
  operation: Operation;
  target: Target;
  onClose: (hasChanged: boolean) => void;
}

/** Nothing is changed but the very batch that a dry run has counted, and only while it has that count. */
export function BatchDialog({ operation, target, onClose }: BatchDialogProps) {
  const plan = PLANS[operation];
  const isRemoval = operation === "Remove from the catalog";
  const [draft, setDraft] = useState<Draft>({ names: [], name: "", actions: plan.actions ?? [] });
  const checking = useMutation({
    meta: { readOnly: true },
    mutationFn: async () => {
      const filled = { ...draft, name: draft.name.trim() };
      const lacking = lack(plan, filled);
      if (lacking) throw new Error(lacking);
      const batch = { ...selector(target), ...plan.change(filled) };
      const outcome = await send({ ...batch, dry_run: true });
      return { batch: { ...batch, expect: outcome.datasets }, sentence: plan.sentence(filled), outcome };
    },
  });
  const applying = useMutation({
    mutationFn: send,
    onSuccess: ({ datasets }) => {
      done(`${isRemoval ? "Removed" : "Applied to"} ${counted(datasets, "dataset")}`);
      onClose(true);
    },
  });
  const checked = checking.data;
  const hasMoved = applying.error instanceof Problem && applying.error.code === "conflict";
  const check = () => {
    applying.reset();
    checking.mutate();
  };
  const back = () => {
    applying.reset();
    checking.reset();
  };
  // Each step takes away the button that led to it. The focus never passes to the one that confirms.
  const form = useRef<HTMLFormElement>(null);
  useDidUpdate(() => form.current?.querySelector<HTMLElement>("input, button[data-safe]")?.focus(), [checked]);
  const close = () => applying.isPending || onClose(false);

  return (
    <FormModal title={operation} size="lg" onClose={close}>
      <form
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          check();
        }}
      >
        <Stack>
          <Text c="dimmed" style={{ overflowWrap: "anywhere" }}>
            {scope(target)}
          </Text>
          {checked ? (
            <Review sentence={checked.sentence} outcome={checked.outcome} selected={target.count} />
          ) : (
            <Fields operation={operation} draft={draft} onChange={setDraft} />
          )}
          {plan.note && <Text c="dimmed">{plan.note}</Text>}
          <FormError
            error={hasMoved ? `Nothing was changed: ${applying.error?.message}` : (applying.error ?? checking.error)}
          />
          <Group justify="flex-end" gap="xs">
            <Button data-safe variant="default" disabled={applying.isPending} onClick={checked ? back : close}>
              {checked ? "Back" : "Cancel"}
            </Button>
            {checked && !hasMoved ? (
              <Button
                key="confirm"
                color={isRemoval ? "red" : undefined}
                disabled={checked.outcome.datasets === 0}
                loading={applying.isPending}
                // It stands where Review stood, so the second click of a double one is no consent.
                onClick={(event) => event.detail < 2 && applying.mutate(checked.batch)}
              >
                {isRemoval ? "Remove" : "Change"} {counted(checked.outcome.datasets, "dataset")}
              </Button>
            ) : (
              <Button key="review" type="submit" loading={checking.isPending}>
                {hasMoved ? "Review again" : "Review"}
              </Button>
            )}
          </Group>
        </Stack>
      </form>
    </FormModal>
  );
}
