import { Button, Stack, TextInput } from "@mantine/core";
import { useState } from "react";

import type { Schema } from "../api/types";
import type { Change, Conditions } from "./conditions";
import { Facet } from "./Facet";

const MONTH = /^\d{4}-(0[1-9]|1[0-2])$/;
const months = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });

const monthName = (month: string) => (MONTH.test(month) ? months.format(new Date(month)) : month);

/** The day that a date field shows for a bound, which may be a month or a moment. */
function dayOf(bound: string, isEnd: boolean): string {
  if (!MONTH.test(bound)) return bound.slice(0, 10);
  const day = new Date(bound);
  if (isEnd) day.setUTCMonth(day.getUTCMonth() + 1, 0);
  return day.toISOString().slice(0, 10);
}

interface RecordedProps {
  values: Schema<"FacetValue">[];
  conditions: Conditions;
  change: Change;
}

/** The time of recording: one month, or a range of days. */
export function Recorded({ values, conditions, change }: RecordedProps) {
  const { recorded_from = "", recorded_until = "" } = conditions;
  // A date is applied by its button, since a half-typed year is a date too.
  const [draft, setDraft] = useState<{ from: string; until: string }>();
  const [seen, setSeen] = useState(conditions);
  if (seen.recorded_from !== conditions.recorded_from || seen.recorded_until !== conditions.recorded_until) {
    setSeen(conditions);
    setDraft(undefined);
  }
  if (values.length === 0 && !recorded_from && !recorded_until) return null;

  const { from, until } = draft ?? { from: dayOf(recorded_from, false), until: dayOf(recorded_until, true) };
  const isBackwards = from !== "" && until !== "" && from > until;
  const chosen = recorded_from === recorded_until && MONTH.test(recorded_from) ? [recorded_from] : [];
  const toggle = (month: string) => {
    const bound = chosen.includes(month) ? "" : month;
    change({ recorded_from: bound, recorded_until: bound });
  };
  const latestFirst = values.toSorted((a, b) => b.value.localeCompare(a.value));
  return (
    <Facet label="Recorded" values={latestFirst} chosen={chosen} nameOf={monthName} toggle={toggle}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isBackwards) change({ recorded_from: from, recorded_until: until });
        }}
      >
        <Stack gap={6} px={8} pt={4}>
          <TextInput
            type="date"
            size="xs"
            label="From"
            max="9999-12-31"
            value={from}
            onChange={(event) => setDraft({ from: event.currentTarget.value, until })}
          />
          <TextInput
            type="date"
            size="xs"
            label="Until"
            max="9999-12-31"
            value={until}
            error={isBackwards && "This is before the start."}
            onChange={(event) => setDraft({ from, until: event.currentTarget.value })}
          />
          <Button type="submit" variant="default" size="xs">
            Apply dates
          </Button>
        </Stack>
      </form>
    </Facet>
  );
}
