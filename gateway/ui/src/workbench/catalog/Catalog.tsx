import { Anchor } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { Database, View } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { useSourceNames, useViews } from "../../api/lists";
import { usePages } from "../../api/pages";
import type { Schema } from "../../api/types";
import { More } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { counted } from "../../parts/words";
import { useMe } from "../../session/me";
import { Searchable } from "../Searchable";
import { Columns, Fetched, Folder, type Insert, Note, TableBranch } from "./Branch";
import classes from "./Catalog.module.css";
import { type Conditions, datasetLookup, datasetPage, tablesAmong, VIEWS } from "./lookups";

/** So many sources fit on the screen with their tables. */
const MOST_OPENED = 4;

function TableColumns({ id, insert }: { id: string; insert: Insert }) {
  const dataset = useQuery(datasetLookup(id));
  return <Fetched query={dataset}>{({ variables }) => <Columns columns={variables} insert={insert} />}</Fetched>;
}

interface TablesProps {
  conditions: Conditions;
  sources: Schema<"Source">[];
  insert: Insert;
}

function Tables({ conditions, sources, insert }: TablesProps) {
  const pages = usePages(["workbench", "tables", conditions], (cursor, signal) =>
    datasetPage(conditions, cursor, signal),
  );
  const tables = tablesAmong(pages.data ?? [], sources);
  const leftOut = (pages.data?.length ?? 0) - tables.length;
  return (
    <Fetched query={pages}>
      {(datasets) => (
        <>
          <ul className={classes.list}>
            {tables.map(({ id, path, type }) => (
              <TableBranch key={id} path={path} type={type} isInFolder={!!conditions.source} insert={insert}>
                <TableColumns id={id} insert={insert} />
              </TableBranch>
            ))}
          </ul>
          {!datasets.length && (
            <Note>
              {conditions.q ? "No table matches. A part of a word needs three letters." : "No tables that you may see."}
            </Note>
          )}
          {leftOut > 0 && <Note>Not listed: {counted(leftOut, "dataset")} that SQL cannot read.</Note>}
          <More query={pages} />
        </>
      )}
    </Fetched>
  );
}

function Views({ views, isInFolder, insert }: { views: Schema<"View">[]; isInFolder: boolean; insert: Insert }) {
  return (
    <ul className={classes.list}>
      {views.map(({ name, columns, warnings }) => (
        <TableBranch key={name} path={[VIEWS, name ?? ""]} type="view" isInFolder={isInFolder} insert={insert}>
          <Columns columns={columns ?? []} insert={insert} />
          {warnings?.map((warning) => (
            <Note key={warning}>{warning}</Note>
          ))}
        </TableBranch>
      ))}
    </ul>
  );
}

function NoSources() {
  const add = (
    <Anchor component={Link} to="/new-source">
      Add a source
    </Anchor>
  );
  const { admin } = useMe();
  return (
    <Empty icon={Database} title="No tables yet" action={admin && add}>
      {admin ? "A source's tables appear here." : "A steward can give you access to some."}
    </Empty>
  );
}

/** Sources, their tables and their columns. A click on a name inserts it. */
export function Catalog({ insert }: { insert: Insert }) {
  const [search, setSearch] = useState("");
  const [q] = useDebouncedValue(search.trim(), 200);
  const sources = useSourceNames();
  const views = useViews();
  const isFound = ({ name, columns = [] }: Schema<"View">) =>
    [`${VIEWS}.${name}`, ...columns.map((own) => own.name)].some((own) => own.toLowerCase().includes(q.toLowerCase()));
  const found = (all: Schema<"Source">[]) => (
    <>
      <Views views={views.data?.filter(isFound) ?? []} isInFolder={false} insert={insert} />
      <Tables conditions={{ q }} sources={all} insert={insert} />
    </>
  );
  const tree = (all: Schema<"Source">[]) => (
    <ul className={classes.list}>
      {all.map(({ name }) => (
        <Folder key={name} name={name} icon={Database} startsOpen={all.length <= MOST_OPENED}>
          <Tables conditions={{ source: name }} sources={all} insert={insert} />
        </Folder>
      ))}
      {(views.error || !!views.data?.length) && (
        <Folder name={VIEWS} icon={View} startsOpen={all.length <= MOST_OPENED}>
          <Fetched query={views}>{(own) => <Views views={own} isInFolder insert={insert} />}</Fetched>
        </Folder>
      )}
    </ul>
  );
  return (
    <Searchable label="Find a table or a column" value={search} onChange={setSearch}>
      <Loaded query={sources}>
        {(all) => (!all.length && !views.data?.length ? <NoSources /> : q ? found(all) : tree(all))}
      </Loaded>
    </Searchable>
  );
}
