"""A throwaway database in the lab's PostgreSQL."""

import os
import secrets
import urllib.parse

import psycopg

from gateway import eventually


class Source:
    def __init__(self):
        self._server = os.environ["VLAKE_LAB_POSTGRES"]
        self.name = f"clients_{secrets.token_hex(6)}"
        self.url = urllib.parse.urlsplit(self._server)._replace(path=f"/{self.name}").geturl()
        self._on_server(f"CREATE DATABASE {self.name}")
        self.connection = psycopg.connect(self.url, autocommit=True)

    def _on_server(self, sql):
        with psycopg.connect(self._server, autocommit=True) as connection:
            connection.execute(sql)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()
        self._on_server(f"DROP DATABASE {self.name} WITH (FORCE)")

    def _count(self, condition="true", expression="*"):
        sql = f"""SELECT count({expression}) FROM pg_stat_activity
            WHERE datname = current_database() AND backend_type = 'client backend'
              AND pid <> pg_backend_pid() AND state <> 'idle' AND {condition}"""
        return self.connection.execute(sql).fetchone()[0]

    def busy(self):
        """How many other connections are in a statement or a transaction."""
        return self._count()

    def await_sleeping(self):
        """Waits until someone reads `trials.slow`."""
        eventually("the source sleeps", lambda: self._count("wait_event = 'PgSleep'"))

    def await_sending(self):
        """Waits until someone reads `trials.endless`, and the source is ahead of them."""
        eventually("the source sends", lambda: self._count("wait_event = 'ClientWrite'"))

    def await_idle(self):
        eventually("the source's connections are free", lambda: not self.busy())

    def end_busy(self):
        self._count(expression="pg_terminate_backend(pid, 5000)")
