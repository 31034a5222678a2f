"""The engines that answer federated queries, behind one interface."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import duckdb
import psycopg
import pyarrow as pa

import gateway
import latency
import race
import trino_server
from answers import Rows
from client import Client
from peer import Peer
from queries import Query, qualified
from report import BenchError
from servers import Database, Kind
from tpch import SOURCES

RECEIPT_SECONDS = 5

Answer = tuple[Rows, float]


class Engine(Protocol):
    """Something that answers queries, and gives up on one that passes its time limit."""

    def run(self, queries: list[Query]) -> list[Answer]:
        """Each answer, with the seconds until the client had all of it. May raise BenchError."""


@dataclass(frozen=True)
class Vlake:
    """A gateway, asked by a user who is no administrator."""

    lake: gateway.Gateway
    user: Client

    def run(self, queries: list[Query]) -> list[Answer]:
        """See `Engine`."""
        answers = latency.time_queries(self.user, [qualified(each, SOURCES) for each in queries])
        return [(_rows(table), elapsed) for table, elapsed in answers]

    def taken(self, query: Query) -> dict[str, tuple[int, int]]:
        """The rows and bytes that the latest query, which is this one, took from each source."""
        receipt = self._latest_receipt()
        if (receipt["sql"], receipt["state"]) != (qualified(query, SOURCES), "succeeded"):
            raise BenchError(f"{query.name} left no receipt of its success")
        if not receipt["policies"]:
            raise BenchError(f"the receipt of {query.name} names no policy")
        taken = dict.fromkeys(SOURCES.values(), (0, 0))
        for scan in receipt["scans"]:
            source = scan["table"].partition(".")[0]
            rows, size = taken[source]
            taken[source] = (rows + scan["rows"], size + scan["bytes"])
        return taken

    def _latest_receipt(self) -> Any:
        admin = self.lake.client
        path = f"/v1/queries/{admin.call('GET', '/v1/queries?limit=1')['items'][0]['id']}"
        # The answer's last byte can arrive before the receipt is closed.
        deadline = time.monotonic() + RECEIPT_SECONDS
        while (receipt := admin.call("GET", path))["state"] == "running":
            if time.monotonic() > deadline:
                break
            time.sleep(0.01)
        return receipt


@dataclass(frozen=True)
class _DuckDB:
    peer: Peer
    timeout: int

    def run(self, queries: list[Query]) -> list[Answer]:
        return [self._run(qualified(each, SOURCES)) for each in queries]

    def _run(self, sql: str) -> Answer:
        # DuckDB has no setting for a time limit.
        alarm = threading.Timer(self.timeout, self.peer.interrupt)
        alarm.start()
        try:
            table, elapsed = race.timed(lambda: self.peer.fetch(sql))
        except duckdb.Error as error:
            raise BenchError(str(error)) from error
        finally:
            alarm.cancel()
        return _rows(table), elapsed


@dataclass(frozen=True)
class _Cursor:
    """An engine behind Python's database API. Without prefixes it gets the bare names."""

    cursor: Any
    errors: tuple[type[Exception], ...]
    prefixes: Mapping[Kind, str] | None = None

    def run(self, queries: list[Query]) -> list[Answer]:
        texts = [qualified(each, self.prefixes) if self.prefixes else each.sql for each in queries]
        try:
            answers = [race.timed(partial(self._fetch, sql)) for sql in texts]
        except self.errors as error:
            raise BenchError(str(error)) from error
        return [([tuple(row) for row in rows], elapsed) for rows, elapsed in answers]

    def _fetch(self, sql: str) -> Any:
        return self.cursor.execute(sql).fetchall()


@contextmanager
def vlake(sources: Mapping[str, Database], timeout: int) -> Iterator[Vlake]:
    """A fresh gateway over the sources."""
    with gateway.fresh("--query-timeout", f"{timeout}s") as lake:
        urls = {name: database.url for name, database in sources.items()}
        yield Vlake(lake, gateway.analyst(lake.client, urls))
        # A failed query does not end a contest, so this is what brings a crash's log to light.
        if not lake.client.ready():
            raise BenchError("the gateway no longer serves")


@contextmanager
def duck(sources: Mapping[str, Database], timeout: int) -> Iterator[Engine]:
    """DuckDB in this process, with the sources attached."""
    with closing(Peer(sources)) as peer:
        yield _DuckDB(peer, timeout)


@contextmanager
def trino(sources: Mapping[str, Database], server: trino_server.Server) -> Iterator[Engine]:
    """A client of a Trino that has a catalog for each source."""
    prefixes = {
        each.kind: f"{name}.{'public' if each.kind == 'postgres' else each.login()['database']}"
        for name, each in sources.items()
    }
    with trino_server.cursor(server.port) as cursor:
        yield _Cursor(cursor, trino_server.ERRORS, prefixes)


@contextmanager
def postgres(sources: Mapping[str, Database], timeout: int) -> Iterator[Engine]:
    """The PostgreSQL among the sources, which holds every table."""
    # It must plan each statement anew, as the other engines do.
    with sources[SOURCES["postgres"]].cursor(prepare_threshold=None) as cursor:
        cursor.execute(f"SET statement_timeout = '{timeout}s'")
        yield _Cursor(cursor, (psycopg.Error,))


def _rows(table: pa.Table) -> Rows:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
