"""The soak's clients: each protocol, and REST in each format."""

import csv
import http.client
import io
import json
import urllib.error

import pyarrow.ipc
import pyarrow.parquet

import drivers
from drivers import Answer, Client, Failure


def _csv(body):
    _, *rows = csv.reader(io.StringIO(body.decode()), strict=True)
    return [[int(cell) if cell.isdigit() else cell for cell in row] for row in rows]


def _table(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


FORMATS = {
    "json": ("application/json", lambda body: json.loads(body)["rows"]),
    "ndjson": (
        "application/x-ndjson",
        lambda body: [list(json.loads(line).values()) for line in body.splitlines()],
    ),
    "csv": ("text/csv; exact=true", _csv),
    "arrow": (
        "application/vnd.apache.arrow.stream",
        lambda body: _table(pyarrow.ipc.open_stream(body).read_all()),
    ),
    "parquet": (
        "application/vnd.apache.parquet",
        lambda body: _table(pyarrow.parquet.ParquetFile(pyarrow.BufferReader(body)).read()),
    ),
}
KINDS = [*FORMATS, "psycopg-text", "psycopg-binary", "adbc"]


class Rest(Client):
    """Only HTTP tells it of a failure: a body that arrives whole is taken for the answer."""

    def __init__(self, user, kind):
        super().__init__()
        self._user = user
        self._accept, self._parse = FORMATS[kind]

    def query(self, sql, params=()):
        try:
            with self._user.open("POST /v1/query", {"sql": sql}, self._accept) as response:
                body = response.read()
        except urllib.error.HTTPError as error:
            problem = json.load(error)
            assert error.code != 429 or error.headers["Retry-After"], "429 has no Retry-After"
            raise Failure(problem["detail"], problem["code"]) from None
        except http.client.IncompleteRead as cut:
            raise Failure(repr(cut.partial[-300:]), "cut") from None
        return Answer([], self._parse(body))

    def abandon(self, sql):
        """Leaves after the first byte."""
        try:
            with self._user.open("POST /v1/query", {"sql": sql}, self._accept) as response:
                response.read(1)
        except urllib.error.HTTPError as error:
            error.close()
        except http.client.IncompleteRead:
            pass


def connect(kind, user):
    return Rest(user, kind) if kind in FORMATS else drivers.load(kind)(user)
