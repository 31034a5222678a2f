// What stands in the place of content: while it loads, when there is none, and when it cannot be had.
import { Alert, Button, Skeleton, Stack, Text, ThemeIcon } from "@mantine/core";
import { CircleAlert, Lock, type LucideIcon, SearchX, TriangleAlert, Unplug } from "lucide-react";
import type { ReactNode } from "react";

import { explain, Problem } from "../api/problem";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What would be here, or what to do about it. */
  children?: ReactNode;
  action?: ReactNode;
  color?: string;
}

export function Empty({ icon: Icon, title, children, action, color = "gray" }: EmptyProps) {
  return (
    <Stack align="center" ta="center" gap={6} px="md" py={48}>
      <ThemeIcon variant="light" color={color} size={48} radius="xl" mb={6}>
        <Icon size={22} aria-hidden />
      </ThemeIcon>
      <Text fw={650} size="md">
        {title}
      </Text>
      {children && (
        <Text c="dimmed" maw={520} style={{ overflowWrap: "anywhere" }}>
          {children}
        </Text>
      )}
      {action && <div style={{ marginTop: 10 }}>{action}</div>}
    </Stack>
  );
}

export function Loading({ rows = 5 }: { rows?: number }) {
  return (
    <Stack role="status" aria-label="Loading" gap="sm" p="md">
      {Array.from({ length: rows }, (_, row) => (
        <Skeleton key={row} height={22} width={`${100 - ((row * 17) % 35)}%`} />
      ))}
    </Stack>
  );
}

export function NotPermitted({ children }: { children: ReactNode }) {
  return (
    <Empty icon={Lock} color="yellow" title="You do not have access to this">
      {children}
    </Empty>
  );
}

export function Failure({ error, retry }: { error: unknown; retry?: () => unknown }) {
  const code = error instanceof Problem ? error.code : undefined;
  if (code === "forbidden") return <NotPermitted>{explain(error)}</NotPermitted>;
  if (code === "not_found") {
    return (
      <Empty icon={SearchX} title="Not found, or not yours to see">
        {explain(error)}
      </Empty>
    );
  }
  const action = retry && (
    <Button variant="default" onClick={() => retry()}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Empty
        icon={code === "unreachable" ? Unplug : TriangleAlert}
        color="red"
        title="This could not be loaded"
        action={action}
      >
        {explain(error)}
      </Empty>
    </div>
  );
}

interface LoadedProps<T> {
  query: { data: T | undefined; error: unknown; refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** A query's answer, or the state that it is in. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.error) return <Failure error={query.error} retry={query.refetch} />;
  return query.data === undefined ? <Loading /> : children(query.data);
}

/** Why a form was not taken. It stands in the form, which keeps what was typed. */
export function FormError({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <Alert color="red" icon={<CircleAlert size={18} />} style={{ overflowWrap: "anywhere", whiteSpace: "pre-wrap" }}>
      {explain(error)}
    </Alert>
  );
}

export function Warnings({ warnings }: { warnings?: readonly string[] | null }) {
  if (!warnings?.length) return null;
  return (
    <Alert color="yellow" role="status" icon={<TriangleAlert size={18} />}>
      <Stack gap={4}>
        {warnings.map((warning, index) => (
          <Text key={index} style={{ overflowWrap: "anywhere" }}>
            {explain(warning)}
          </Text>
        ))}
      </Stack>
    </Alert>
  );
}
