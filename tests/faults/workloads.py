"""Writers that each change their own part of a lake, and know what it must then hold.

`step` makes one change. Before it asks, it notes in `possible` each state that a kill may leave,
and once it is acknowledged only the new one. `check` compares a restarted gateway with those.
"""

import itertools
import string
import time
import urllib.error
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import psycopg
import pyarrow.parquet

from api import items, rows, select
from gateway import PATIENCE
from sizes import seeded


class Workload:
    def __init__(self, name):
        self.name = name
        self.random = seeded(name)
        self.numbers = itertools.count(1)
        self.state = {}
        self.possible = [self.state]
        self.counts = Counter()
        self.words = []
        """What it has put into texts that a search reads."""

    def word(self):
        """Letters only, and of one length, so that a search finds just this word."""
        self.words.append("".join(self.random.choices(string.ascii_lowercase, k=11)) + "x")
        return self.words[-1]

    def intend(self, *states):
        """The last of the states is the whole change."""
        self.possible = [self.state, *states]

    def acknowledged(self):
        self.counts["acknowledged"] += 1
        self.state = self.possible[-1]
        self.possible = [self.state]

    def settle(self, found):
        """Goes on from what was found. Gives whether a change that was cut short has been made."""
        before, possible = self.state, self.possible
        self.state, self.possible = found, [found]
        assert found in possible, (
            f"as (found, expected), against what was acknowledged: {_differences(found, before)}; "
            f"against the change that was cut short: {_differences(found, possible[-1])}"
        )
        if len(possible) > 1:
            self.counts["cut short and " + ("absent" if found == before else "whole")] += 1
        return found != before


def _differences(found, expected):
    pairs = {key: (found.get(key), expected.get(key)) for key in found.keys() | expected.keys()}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _short(name):
    return name.rpartition(".")[2]


class Harvests(Workload):
    """Adds, alters, renames and drops tables, and harvests them. The state is their columns."""

    def __init__(self, gateway, database):
        super().__init__("harvests")
        self._database = database.connection
        self._tables = {}
        self._recorded = Counter()
        for _ in range(12):
            self._create()
        gateway.admin.call("POST /v1/sources", {"name": "moving", "url": database.url})
        self.state = dict(self._tables)
        self.possible = [self.state]

    def _create(self):
        table, column = self.word(), self.word()
        self._database.execute(f"CREATE TABLE {table} (id integer PRIMARY KEY, {column} text)")
        self._tables[table] = ("id", column)

    def step(self, admin):
        dropped, renamed, *altered = self.random.sample(sorted(self._tables), 5)
        run = self._database.execute
        with self._database.transaction():
            run(f"DROP TABLE {dropped}")
            del self._tables[dropped]
            run(f"ALTER TABLE {renamed} RENAME TO {(name := self.word())}")
            self._tables[name] = self._tables.pop(renamed)
            for table in altered:
                old, new = self._tables[table][1], self.word()
                run(f"ALTER TABLE {table} DROP {old}, ADD {new} text")
                self._tables[table] = ("id", new)
            self._create()
        self.intend(dict(self._tables))
        admin.call("POST /v1/sources/moving/harvest")
        self._note(self.state, self._tables)
        self.acknowledged()

    def _note(self, before, after):
        self._recorded.update(after[table][1] for table in before.keys() & after.keys())
        self._recorded.subtract(
            after[table][1] for table in after if before.get(table) == after[table]
        )

    def check(self, admin):
        before = self.state
        found = {
            _short(table["name"]): tuple(column["name"] for column in table["variables"])
            for table in items(admin, "/v1/metadata", source="moving")
        }
        self._note(before, found)
        self.settle(found)
        assert admin.call("GET /v1/sources/moving")["datasets"] == len(found)
        recorded = Counter(
            column
            for change in items(admin, "/v1/sources/moving/changes")
            if not change.get("renamed_from")
            for column in change.get("added_columns", [])
        )
        expected, self._recorded = +self._recorded, recorded.copy()
        assert recorded == expected, f"the added columns: {_differences(recorded, expected)}"


class Policies(Workload):
    """Changes policies alone and by a lake file, labels in a batch, and a user's tokens."""

    TABLES = tuple(f"guarded{number}" for number in range(4))
    FILED = tuple(f"filed{number}" for number in range(4))
    ROWS = 100_000

    def __init__(self, gateway, database):
        super().__init__("policies")
        for table in self.TABLES:
            database.connection.execute(
                f"CREATE VIEW {table} AS SELECT generate_series(1, {self.ROWS}) AS id"
            )
        gateway.admin.call("POST /v1/sources", {"name": "steady", "url": database.url})
        self._reader = gateway.user(name="reader")
        allow = {"effect": "allow", "to": ["user/reader"], "on": {"source": "steady"}}
        gateway.admin.call("PUT /v1/policies/reading", allow)
        gateway.admin.call("POST /v1/users", {"name": "holder"})
        self._tokens = {}
        self._revoked = []
        self._tokens_in_doubt = 0
        self._history = Counter()
        for token in items(gateway.admin, "/v1/users/holder/tokens"):
            gateway.admin.call(f"DELETE /v1/users/holder/tokens/{token['id']}")

    def step(self, admin):
        change = self.random.choice(
            [self._put, self._remove, self._apply, self._label, self._token]
        )
        change(admin, next(self.numbers))

    def _filter(self, number):
        on = {"dataset": f"steady.{self.TABLES[0]}"}
        return {"effect": "filter", "to": ["user/reader"], "on": on, "rows": f"id > {number}"}

    def _change(self, admin, state, route, body=None):
        self.intend(state)
        admin.call(route, body)
        self._note(self.state, state)
        self.acknowledged()

    def _note(self, before, after):
        self._history.update(_differences(before, after).keys() - self.TABLES)

    def _put(self, admin, number):
        name = f"single{self.random.randrange(3)}"
        state = self.state | {name: number}
        self._change(admin, state, f"PUT /v1/policies/{name}", self._filter(number))

    def _remove(self, admin, _):
        if (name := f"single{self.random.randrange(3)}") in self.state:
            state = {key: value for key, value in self.state.items() if key != name}
            self._change(admin, state, f"DELETE /v1/policies/{name}")

    def _apply(self, admin, number):
        names = self.random.sample(self.FILED, 3)
        state = {key: value for key, value in self.state.items() if key not in self.FILED}
        file = {"name": "rules", "policies": [self._filter(number) | {"name": n} for n in names]}
        self._change(admin, state | dict.fromkeys(names, number), "POST /v1/apply?prune=true", file)

    def _label(self, admin, number):
        labels = (self.word(), f"class{number}")
        batch = {"datasets": [f"steady.{table}" for table in self.TABLES]}
        batch |= {"owner": labels[0], "security_class": labels[1]}
        state = self.state | dict.fromkeys(self.TABLES, labels)
        self._change(admin, state, "POST /v1/datasets/batch", batch)

    def _token(self, admin, _):
        """A token that is being made or revoked is in neither list."""
        self._tokens_in_doubt = 1
        if len(self._tokens) < 3:
            made = admin.call("POST /v1/users/holder/tokens", {})
            self._tokens[made["id"]] = made["token"]
        else:
            secret = self._tokens.pop(oldest := next(iter(self._tokens)))
            admin.call(f"DELETE /v1/users/holder/tokens/{oldest}")
            self._revoked.append(secret)
        self._tokens_in_doubt = 0
        self.acknowledged()

    def check(self, admin):
        before = self.state
        filters = {
            policy["name"]: int(policy["rows"].removeprefix("id > "))
            for policy in items(admin, "/v1/policies")
            if policy["effect"] == "filter"
        }
        found = filters | {
            _short(table["name"]): (table["owner"], table["security_class"])
            for table in items(admin, "/v1/datasets", source="steady")
            if table["owner"] or table["security_class"]
        }
        self._note(before, found)
        self.settle(found)

        reader = replace(admin, token=self._reader.token)
        first = rows(reader, f"SELECT min(id) FROM steady.{self.TABLES[0]}")
        assert first == [(max(filters.values(), default=0) + 1,)], f"under the filters {filters}"
        self._check_tokens(admin)

        recorded = Counter(change["name"] for change in items(admin, "/v1/changes", kind="policy"))
        del recorded["reading"]
        expected, self._history = self._history, recorded.copy()
        assert recorded == expected, (
            f"the counts of recorded and of made changes: {_differences(recorded, expected)}"
        )

    def _check_tokens(self, admin):
        def signs_in(secret):
            try:
                with replace(admin, token=secret).open("GET /v1/me"):
                    return True
            except urllib.error.HTTPError as error:
                assert error.code == 401, error.read()
                return False

        listed = {token["id"] for token in items(admin, "/v1/users/holder/tokens")}
        assert listed >= self._tokens.keys() and all(map(signs_in, self._tokens.values()))
        assert not any(map(signs_in, self._revoked[-10:])), "a revoked token signs in"
        unknown = listed - self._tokens.keys()
        assert len(unknown) <= self._tokens_in_doubt
        for token in unknown:
            admin.call(f"DELETE /v1/users/holder/tokens/{token}")


class Events(Workload):
    """Reports runs that each make three datasets, and remove those of an old run.

    The state is each dataset's description and the run that made it.
    """

    KEPT = 20
    OUTPUTS = """SELECT ?title ?run WHERE {
        ?run a dcpac:Run ; prov:generated ?dataset . ?dataset a dcat:Dataset ; dct:title ?title }"""

    def __init__(self):
        super().__init__("events")
        self._runs = set()
        self._asked = {}

    def step(self, admin):
        runs = sorted({run for _, run in self.state.values()})
        surplus = runs[: max(len(runs) - self.KEPT, 0)]
        reports = [self._report(surplus[n : n + 1]) for n in range(self.random.choice([1, 1, 3]))]
        # Each report of a batch is stored whole, but not the batch.
        states = [self.state]
        for _, made, gone in reports:
            states += [{k: v for k, v in state.items() if k not in gone} | made for state in states]
        self.intend(*states[1:])
        self._asked = {report["run"]: made for report, made, _ in reports}
        answer = admin.call("POST /v1/events", [report for report, _, _ in reports])
        assert answer == {"accepted": len(reports), "refused": []}
        self._runs |= self._asked.keys()
        self.acknowledged()

    def _report(self, old_runs):
        number = next(self.numbers)
        run, word = f"r{number:07}", self.word()
        made = {f"{run}_{part}": (word, run) for part in "abc"}
        gone = [name for name, (_, maker) in self.state.items() if maker in old_runs]
        outputs = [{"location": f"tape://archive/{name}", "description": word} for name in made]
        outputs += [{"location": f"tape://archive/{name}", "removed": True} for name in gone]
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + number))
        return {"job": "recorder", "run": run, "time": when, "outputs": outputs}, made, gone

    def check(self, admin):
        runs = {run["id"]: run["run"] for run in items(admin, "/v1/activities", job="recorder")}
        makers = {
            title[-10:]: runs.get(run.removeprefix("urn:uuid:"))
            for title, run in select(admin, self.OUTPUTS)
        }
        found = {
            dataset["location"][-10:]: (
                dataset["description"],
                makers.get(dataset["location"][-10:]),
            )
            for dataset in items(admin, "/v1/datasets", type="external_dataset")
        }
        expected = self._runs | {run for run, made in self._asked.items() if made.keys() & found}
        self._runs, self._asked = set(runs.values()), {}
        self.settle(found)
        assert self._runs == expected, f"lost or bare runs: {self._runs ^ expected}"


class Exports(Workload):
    """Writes and replaces tables of an output source, each time with a column of a new name.

    The state is the columns and the count of each table as it lies there, read without the gateway.
    """

    def __init__(self, gateway, name, url):
        super().__init__(name)
        gateway.admin.call("POST /v1/sources", {"name": name, "url": url, "role": "output"})
        self._runs = {}
        self._unsettled = set()
        self.phase = None

    def read(self):
        """Each table's column names and rows."""
        raise NotImplementedError

    def step(self, admin):
        self.phase = None
        table = f"table{self.random.randrange(4)}"
        if table in self.state and self.random.random() < 0.2:
            self.intend({key: value for key, value in self.state.items() if key != table})
            admin.call(f"DELETE /v1/datasets/{self.name}.{table}/content")
        else:
            column, count = self.word(), self.random.choice([10, 1000, 20_000])
            origin = self.random.choice(Policies.TABLES)
            sql = f"SELECT id, id * 3 AS {column} FROM steady.{origin} WHERE id <= {count}"
            self.intend(self.state | {table: (("id", column), count)})
            write = {"sql": sql, "into": f"{self.name}.{table}", "replace": True}
            self._await(admin, admin.call("POST /v1/writes", write))
        self._unsettled.discard(table)
        self.acknowledged()

    def _await(self, admin, run):
        self._runs[run["id"]] = {"succeeded", "interrupted"}
        deadline = time.monotonic() + PATIENCE
        while run["state"] == "running":
            assert time.monotonic() < deadline, f"the run does not end: {run}"
            self.phase = run["phase"]
            time.sleep(0.01)
            run = admin.call(f"GET /v1/task-runs/{run['id']}")
        assert run["state"] == "succeeded", run
        self._runs[run["id"]] = {"succeeded"}

    def await_recovery(self, admin):
        """The gateway starts without touching a source, so it may finish a write only afterwards."""
        found = {table: (columns, len(held)) for table, (columns, held) in self.read().items()}
        deadline = time.monotonic() + PATIENCE
        while found != self.state and time.monotonic() < deadline:
            # `check` tells of what is still wrong.
            with suppress(AssertionError):
                return self._check_catalog(admin, found)
            time.sleep(0.1)
        return None

    def check(self, admin):
        self.phase = None
        found = {}
        for table, (columns, held) in self.read().items():
            found[table] = (columns, len(held))
            assert sorted(held) == [(n, 3 * n) for n in range(1, len(held) + 1)], table
        before, runs, self._runs = self.state, self._runs, {}
        self.settle(found)
        for run, states in runs.items():
            assert admin.call(f"GET /v1/task-runs/{run}")["state"] in states

        cut = _differences(found, before)
        try:
            self._check_catalog(admin, found)
        except AssertionError as error:
            # So that the next checks do not find the same fault again.
            self._unsettled |= cut.keys()
            admin.call(f"POST /v1/sources/{self.name}/harvest")
            raise AssertionError(f"cut short, as (now, before): {cut}; {error}") from None

    def _check_catalog(self, admin, found):
        listed = {
            _short(table["name"]): tuple(column["name"] for column in table["variables"])
            for table in items(admin, "/v1/metadata", source=self.name)
        }
        held = {table: columns for table, (columns, _) in found.items()}
        assert listed == held, f"as (in the catalog, in the source): {_differences(listed, held)}"
        for table, ((_, column), count) in found.items():
            name = f"{self.name}.{table}"
            total = rows(admin, f"SELECT count(*), sum({column}) FROM {name}")
            assert total == [(count, 3 * count * (count + 1) // 2)], name
            if table not in self._unsettled:
                lineage = admin.call(f"GET /v1/datasets/{name}/lineage?direction=up")
                traced = {edge["to_column"] for edge in lineage["columns"]}
                assert traced == {"id", column}, f"{name} has the lineage of the columns {traced}"
                assert any(node.get("activity") for node in lineage["nodes"]), f"{name} has no run"


class FolderExports(Exports):
    def __init__(self, gateway):
        self._folder = gateway.files / "exports"
        self._folder.mkdir()
        super().__init__(gateway, "folder", f"file://{self._folder}")

    def read(self):
        files = [file for file in self._folder.iterdir() if not file.name.startswith(".")]
        tables = {file.stem: pyarrow.parquet.read_table(file).to_pydict() for file in files}
        return {
            name: (tuple(table), list(zip(*table.values(), strict=True)))
            for name, table in tables.items()
        }


class PostgresExports(Exports):
    def __init__(self, gateway, database):
        self._database = database
        super().__init__(gateway, "postgres_out", database.url)

    def read(self):
        # A commit that the dead gateway had sent may still be under way.
        self._database.await_idle()
        run = self._database.connection.execute
        tables = {}
        for (name,) in run(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        ).fetchall():
            table = psycopg.sql.Identifier(name)
            cursor = run(psycopg.sql.SQL("TABLE {}").format(table), prepare=False)
            tables[name] = (tuple(column.name for column in cursor.description), cursor.fetchall())
        return tables
