"""The ADBC driver for Flight SQL."""

from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow
from adbc_driver_flightsql import DatabaseOptions, dbapi

from drivers import Answer, Client, Failure
from values import Interval


@contextmanager
def _failures():
    try:
        yield
    except dbapi.Error as error:
        status = getattr(error, "status_code", None)
        raise Failure(str(error), status and status.name) from None
    except (pyarrow.ArrowException, OSError) as error:
        raise Failure(str(error)) from None


class Adbc(Client):
    protocol = "flight"

    def __init__(self, user, database="shop", **login):
        super().__init__()
        options = login or {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {user.token}"}
        if database:
            options[f"{DatabaseOptions.RPC_CALL_HEADER_PREFIX.value}database"] = database
        if user.ca:
            options[DatabaseOptions.TLS_ROOT_CERTS.value] = Path(user.ca).read_text()
        with _failures():
            self.connection = dbapi.connect(user.flight_url, db_kwargs=options, autocommit=True)
        self.callback(_close, self.connection)

    def cursor(self):
        cursor = self.connection.cursor()
        self.callback(_close, cursor)
        return cursor

    def query(self, sql, params=()):
        return _run(self.cursor(), sql, params)

    def prepare(self, sql):
        cursor = self.cursor()
        with _failures():
            cursor.adbc_prepare(sql)
        return lambda *params: _run(cursor, sql, params)


def _close(thing):
    # The driver calls the server as it closes, which a revoked token cannot do.
    with suppress(dbapi.Error):
        thing.close()


def _run(cursor, sql, params):
    with _failures():
        cursor.execute(sql, params or None)
        table = cursor.fetch_arrow_table()
    table.validate(full=True)
    columns = [map(_value, column.to_pylist()) for column in table.columns]
    return Answer(table.column_names, list(map(list, zip(*columns, strict=True))))


def _value(value):
    if isinstance(value, pyarrow.MonthDayNano):
        return Interval(value.months, value.days, value.nanoseconds // 1000)
    return value
