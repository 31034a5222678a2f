import { Group, MultiSelect, SegmentedControl, Select, Text } from "@mantine/core";
import { ChartColumn, Info } from "lucide-react";
import { memo, useMemo, useState } from "react";

import { Empty } from "../../parts/states";
import { counted, number } from "../../parts/words";
import { isNested, isNumeric, type Table } from "../answer";
import classes from "./Chart.module.css";
import { COLOURS, Plot } from "./Plot";
import { type Kind, MOST_ROWS, pointsOf, type Setup, suggested } from "./points";

const KINDS: { value: Kind; label: string }[] = [
  { value: "bar", label: "Bar" },
  { value: "line", label: "Line" },
  { value: "scatter", label: "Scatter" },
];

const StillPlot = memo(Plot);

interface ChartProps {
  table: Table;
  count: number;
  /** What the user last chose for these columns. */
  setup?: Setup;
  onChange: (setup: Setup) => void;
}

export function Chart({ setup, ...props }: ChartProps) {
  const [first] = useState(() => suggested(props.table.columns, props.table.rows));
  const own = setup ?? first;
  if (props.count === 0) return <Empty icon={ChartColumn} title="There are no rows to draw" />;
  if (own) return <Drawing setup={own} {...props} />;
  return (
    <Empty icon={ChartColumn} title="There are no numbers to draw">
      A chart needs a column of numbers, such as a count or a sum.
    </Empty>
  );
}

function Drawing({ table: { columns, rows }, count, setup, onChange }: Required<ChartProps>) {
  const taken = Math.min(count, MOST_ROWS[setup.kind]);
  const { points, skipped } = useMemo(
    () => pointsOf(columns, rows.slice(0, taken), setup),
    [columns, rows, taken, setup],
  );
  const options = columns.map((column, index) => {
    const isRepeated = columns.some((other) => other !== column && other.name === column.name);
    return { column, value: `${index}`, label: isRepeated ? `${column.name} (column ${index + 1})` : column.name };
  });
  const notes = [
    taken < count && `Only the first ${number(taken)} of ${counted(count, "row")} are drawn.`,
    skipped > 0 && `${counted(skipped, "value is", "values are")} left out for being NULL or not finite.`,
  ].filter(Boolean);
  return (
    <>
      <Group px="md" pt="xs" gap="sm" align="flex-end">
        <SegmentedControl
          size="xs"
          aria-label="Kind of chart"
          data={KINDS}
          value={setup.kind}
          onChange={(kind) => onChange({ ...setup, kind })}
        />
        <Select
          size="xs"
          label="X axis"
          w={170}
          allowDeselect={false}
          data={options.filter(({ column }) => !isNested(column))}
          value={`${setup.x}`}
          onChange={(x) => onChange({ ...setup, x: Number(x) })}
        />
        <MultiSelect
          size="xs"
          label="Y axis"
          miw={170}
          maxValues={COLOURS.length}
          data={options.filter(({ column }) => isNumeric(column))}
          value={setup.ys.map(String)}
          onChange={(ys) => onChange({ ...setup, ys: ys.map(Number) })}
        />
        {notes.length > 0 && (
          <Text size="xs" className={classes.note}>
            <Info size={14} aria-hidden /> {notes.join(" ")}
          </Text>
        )}
      </Group>
      {setup.ys.length > 0 ? (
        <StillPlot {...{ columns, points, setup }} />
      ) : (
        <Empty icon={ChartColumn} title="Choose a column for the Y axis" />
      )}
    </>
  );
}
