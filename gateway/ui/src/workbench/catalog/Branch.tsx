// The rows of the catalog's tree.
import { Anchor, Text, UnstyledButton } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { ChevronRight, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { explain } from "../../api/problem";
import { KindIcon } from "../../parts/labels";
import { quoted, spelled } from "../../parts/sql";
import { Loading } from "../../parts/states";
import classes from "./Catalog.module.css";
import type { Column } from "./lookups";

export type Insert = (text: string) => void;

export function Note({ children }: { children: ReactNode }) {
  return (
    <Text c="dimmed" size="xs" px={6} py={4} style={{ overflowWrap: "anywhere" }}>
      {children}
    </Text>
  );
}

interface FetchedProps<T> {
  query: { data: T | undefined; error: unknown; refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** As `Loaded`, in the room of a row. */
export function Fetched<T>({ query, children }: FetchedProps<T>) {
  if (!query.error) return query.data === undefined ? <Loading rows={2} /> : children(query.data);
  return (
    <Note>
      <span role="alert">{explain(query.error)}</span>{" "}
      <Anchor component="button" type="button" inherit onClick={() => query.refetch()}>
        Try again
      </Anchor>
    </Note>
  );
}

interface FolderProps {
  name: string;
  icon: LucideIcon;
  startsOpen: boolean;
  /** Not drawn, and so not fetched, until it is opened. */
  children: ReactNode;
}

export function Folder({ name, icon: Icon, startsOpen, children }: FolderProps) {
  const [isOpen, { toggle }] = useDisclosure(startsOpen);
  return (
    <li>
      <div className={classes.row}>
        <UnstyledButton className={classes.name} aria-expanded={isOpen} onClick={toggle}>
          <ChevronRight size={14} aria-hidden />
          <Icon size={14} aria-hidden />
          <Text span inherit truncate fw={600}>
            {name}
          </Text>
        </UnstyledButton>
      </div>
      {isOpen && children}
    </li>
  );
}

interface TableBranchProps {
  path: string[];
  type: string;
  /** Whether its source's name is above it already. */
  isInFolder: boolean;
  insert: Insert;
  children: ReactNode;
}

export function TableBranch({ path, type, isInFolder, insert, children }: TableBranchProps) {
  const [isOpen, { toggle }] = useDisclosure();
  const name = path.join(".");
  return (
    <li>
      <div className={classes.row}>
        <UnstyledButton
          className={classes.toggle}
          aria-label={`Columns of ${name}`}
          aria-expanded={isOpen}
          onClick={toggle}
        >
          <ChevronRight size={14} aria-hidden />
        </UnstyledButton>
        <UnstyledButton
          className={classes.name}
          pl={0}
          aria-label={`Insert ${name}`}
          title={`Insert ${name}`}
          onClick={() => insert(spelled(path))}
        >
          <KindIcon type={type} size={14} />
          <Text span inherit truncate>
            {path.slice(Number(isInFolder)).join(".")}
          </Text>
        </UnstyledButton>
      </div>
      {isOpen && children}
    </li>
  );
}

export function Columns({ columns, insert }: { columns: Column[]; insert: Insert }) {
  return (
    <ul className={classes.list}>
      {columns.map(({ name, type }, index) => (
        <li key={index} className={classes.row}>
          <UnstyledButton
            className={classes.name}
            pl={29}
            title={`Insert ${name}`}
            onClick={() => insert(quoted(name))}
          >
            <Text span inherit truncate flex={1}>
              {name}
            </Text>{" "}
            <Text span c="dimmed" size="xs" truncate maw="50%">
              {type}
            </Text>
          </UnstyledButton>
        </li>
      ))}
    </ul>
  );
}
