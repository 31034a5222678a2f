"""The database servers under test, reached as their administrator."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

import psycopg
import pymysql

Kind = Literal["postgres", "mysql"]


@dataclass(frozen=True)
class Database:
    """One database on a PostgreSQL or MySQL server."""

    kind: Kind
    url: str

    @staticmethod
    def admin(kind: Kind) -> "Database":
        """The one that VLAKE_LAB_POSTGRES or VLAKE_LAB_MYSQL names."""
        return Database(kind, os.environ[f"VLAKE_LAB_{kind.upper()}"])

    @property
    def product(self) -> str:
        """The kind of server, as the report spells it."""
        return "PostgreSQL" if self.kind == "postgres" else "MySQL"

    def sibling(self, name: str) -> "Database":
        """Another database on the same server."""
        return Database(self.kind, urlsplit(self.url)._replace(path=f"/{name}").geturl())

    def at_local_port(self, port: int) -> "Database":
        """The same database and account, reached through a port on loopback."""
        parts = urlsplit(self.url)
        account, at, _ = parts.netloc.rpartition("@")
        return Database(self.kind, parts._replace(netloc=f"{account}{at}127.0.0.1:{port}").geturl())

    def login(self) -> dict[str, Any]:
        """The parts of the URL, for clients that do not take one whole."""
        parts = urlsplit(self.url)
        return {
            "host": parts.hostname,
            "port": parts.port or (5432 if self.kind == "postgres" else 3306),
            "user": unquote(parts.username or "root"),
            "password": unquote(parts.password or ""),
            "database": parts.path.lstrip("/") or None,
        }

    @contextmanager
    def cursor(self, **settings: Any) -> Iterator[Any]:
        """A cursor on a connection of its own, which commits each statement."""
        connection: Any
        if self.kind == "postgres":
            connection = psycopg.connect(self.url, autocommit=True, **settings)
        else:
            connection = pymysql.connect(**self.login(), autocommit=True, **settings)
        with closing(connection), connection.cursor() as cursor:
            yield cursor

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        """Run one statement, and give its rows if it has any."""
        with self.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def has_database(self, name: str) -> bool:
        """Whether the server holds a database of this name."""
        sql = "SELECT datname FROM pg_database" if self.kind == "postgres" else "SHOW DATABASES"
        return (name,) in self.execute(sql)

    def drop_database(self, name: str) -> None:
        """Remove a database, even if a stopped gateway's connections linger."""
        force = " WITH (FORCE)" if self.kind == "postgres" else ""
        self.execute(f"DROP DATABASE IF EXISTS {name}{force}")

    def describe(self) -> str:
        """The server's version and the size of its cache."""
        if self.kind == "postgres":
            sql = (
                "SELECT current_setting('server_version'),"
                " pg_size_bytes(current_setting('shared_buffers'))"
            )
        else:
            sql = "SELECT version(), @@innodb_buffer_pool_size"
        version, cache = self.execute(sql)[0]
        return f"{self.product} {version} with {cache // 2**20:,} MiB of buffers"
