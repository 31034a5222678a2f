import { Paper, Text } from "@mantine/core";
import {
  Bar,
  CartesianGrid,
  ComposedChart,
  Legend,
  Line,
  Scatter,
  ScatterChart,
  Tooltip,
  XAxis,
  YAxis,
} from "recharts";

import { type Column, isTemporal } from "../answer";
import { Value } from "../grid/Row";
import classes from "./Chart.module.css";
import { isContinuous, type Point, type Setup } from "./points";

export const COLOURS = ["#1b95ba", "#e8830c", "#8b6cf0", "#37a452", "#e0528c", "#8490a0"];

const amounts = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const amount = (value: number) =>
  value !== 0 && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-6) ? value.toExponential() : amounts.format(value);

function instant(value: number, { type }: Column): string {
  const [date = "", time = ""] = (new Date(value).toJSON() ?? "").split(/[TZ]/);
  return type === "date" ? date : `${date} ${time.slice(0, 8)}`;
}

const shortened = (text: string) => (text.length > 18 ? `${text.slice(0, 17)}…` : text);

function Exact({ point, columns, shown }: { point?: Point; columns: Column[]; shown: number[] }) {
  if (!point) return null;
  return (
    <Paper withBorder shadow="sm" p="xs" role="status" className={classes.exact}>
      {[...new Set(shown)].flatMap((index) => [
        <Text key={`name ${index}`} size="xs" c="dimmed">
          {columns[index]?.name}
        </Text>,
        <Text key={index} size="xs" fw={600}>
          <Value cell={point.cells[index] ?? null} />
        </Text>,
      ])}
    </Paper>
  );
}

export function Plot({ columns, points, setup }: { columns: Column[]; points: Point[]; setup: Setup }) {
  const { kind, x, ys } = setup;
  const across = columns[x];
  if (!across) return null;
  const tickFormatter = (value: number) => {
    if (!isContinuous(kind, across)) return shortened(points[value]?.cells[x] ?? "NULL");
    return isTemporal(across) ? instant(value, across) : amount(value);
  };
  const look = { stroke: "var(--mantine-color-default-border)", tick: { fill: "var(--mantine-color-dimmed)" } };
  const scale = isContinuous(kind, across)
    ? ({ type: "number", domain: isTemporal(across) ? ["dataMin", "dataMax"] : ["auto", "auto"] } as const)
    : ({ type: "category", allowDuplicatedCategory: kind !== "scatter" } as const);
  const names = ys.map((y) => columns[y]?.name);
  const Frame = kind === "scatter" ? ScatterChart : ComposedChart;
  return (
    <Frame
      responsive
      data={kind === "scatter" ? undefined : points}
      className={classes.plot}
      margin={{ top: 12, right: 44, bottom: 4, left: 8 }}
      aria-label={`A ${kind} chart of ${names.join(", ")} by ${across.name}`}
    >
      <CartesianGrid stroke="var(--vlake-line)" vertical={kind === "scatter"} />
      <XAxis dataKey="x" minTickGap={16} {...{ ...look, ...scale, tickFormatter }} />
      <YAxis
        {...look}
        type="number"
        dataKey={kind === "scatter" ? "y" : undefined}
        width="auto"
        tickFormatter={amount}
      />
      <Tooltip
        isAnimationActive={false}
        filterNull={false}
        cursor={kind !== "bar" && { stroke: "var(--mantine-color-default-border)" }}
        content={({ payload }) => <Exact point={payload[0]?.payload} columns={columns} shown={[x, ...ys]} />}
      />
      {ys.length > 1 && (
        <Legend
          itemSorter={null}
          formatter={(name) => (
            <Text span size="xs" c="dimmed">
              {name}
            </Text>
          )}
        />
      )}
      {ys.map((y, at) => {
        const [colour, dataKey] = [COLOURS[at], `ys.${at}`];
        const series = { name: names[at], isAnimationActive: false, fill: colour };
        if (kind === "bar") return <Bar key={y} {...series} dataKey={dataKey} maxBarSize={56} radius={[3, 3, 0, 0]} />;
        if (kind === "line") {
          return (
            <Line key={y} {...series} dataKey={dataKey} stroke={colour} strokeWidth={2} dot={points.length <= 100} />
          );
        }
        const data = points.map((point) => ({ ...point, y: point.ys[at] })).filter((point) => point.y !== null);
        return <Scatter key={y} {...series} data={data} fillOpacity={0.7} />;
      })}
    </Frame>
  );
}
