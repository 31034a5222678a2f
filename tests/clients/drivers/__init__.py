"""Each real client behind one interface, so that one table of cases can run through them all."""

import importlib
from contextlib import ExitStack
from dataclasses import dataclass

CLIENTS = {
    "rest": "rest.Rest",
    "psycopg-text": "postgres.PsycopgText",
    "psycopg-binary": "postgres.PsycopgBinary",
    "pg-jdbc-text": "jdbc.PostgresText",
    "pg-jdbc-binary": "jdbc.PostgresBinary",
    "adbc": "adbc.Adbc",
    "flight-jdbc": "jdbc.Flight",
    "mcp-http": "assistant.OverHttp",
    "mcp-stdio": "assistant.OverStdio",
}


def load(name):
    """A client's class. Some libraries take seconds to import, so each waits until it is used."""
    module, member = CLIENTS[name].split(".")
    return getattr(importlib.import_module(f"drivers.{module}"), member)


@dataclass
class Answer:
    names: list[str]
    rows: list[list]
    truncated: bool = False


class Failure(Exception):
    """An error that a client reported. `code` is its protocol's own, if the client shows one."""

    def __init__(self, message, code=None):
        super().__init__(message)
        self.code = code


class Client(ExitStack):
    """A user's connection, with `shop` as the default source. Parameters are `$1`, `$2`…"""

    protocol: str
    """As receipts name it."""

    def query(self, sql, params=()) -> Answer:
        raise NotImplementedError

    def prepare(self, sql):
        """Prepares a statement, if the protocol can. Returns a function of its parameters."""
        return lambda *params: self.query(sql, params)

    def received(self, value):
        """What is left of a right value, where the client itself loses a part of it."""
        return value
