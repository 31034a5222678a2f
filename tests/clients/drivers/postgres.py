"""psycopg 3, with results and parameters in text or in binary."""

import re
import struct
from contextlib import contextmanager
from decimal import Decimal

import psycopg
from psycopg.adapt import Loader
from psycopg.pq import Format

from drivers import Answer, Client, Failure
from values import Interval


# psycopg's own loaders fold an interval's months into days.
class TextInterval(Loader):
    def load(self, data):
        pattern = (
            r"(?:(\S+) years? ?)?(?:(\S+) mons? ?)?(?:(\S+) days? ?)?(?:([+-]?)(\d+):(..):(.+))?"
        )
        *period, sign, hours, minutes, seconds = re.fullmatch(pattern, str(data, "ascii")).groups(0)
        years, months, days = map(int, period)
        micros = int(((int(hours) * 60 + int(minutes)) * 60 + Decimal(seconds)) * 10**6)
        return Interval(years * 12 + months, days, -micros if sign == "-" else micros)


class BinaryInterval(Loader):
    format = Format.BINARY

    def load(self, data):
        return Interval(*reversed(struct.unpack("!qii", data)))


@contextmanager
def _failures():
    try:
        yield
    except psycopg.Error as error:
        raise Failure(str(error), error.sqlstate) from None


class PsycopgText(Client):
    protocol = "postgres"
    binary = False

    def __init__(self, user):
        super().__init__()
        with _failures():
            self.connection = psycopg.connect(user.pg_url(), autocommit=True)
        self.callback(self.connection.close)
        for loader in (TextInterval, BinaryInterval):
            self.connection.adapters.register_loader("interval", loader)

    def query(self, sql, params=(), prepare=False):
        sql = re.sub(r"\$\d+", "%b" if self.binary else "%t", sql)
        with _failures():
            cursor = self.connection.execute(
                sql, params or None, binary=self.binary, prepare=prepare
            )
            return Answer([column.name for column in cursor.description], list(map(list, cursor)))

    def prepare(self, sql):
        """psycopg prepares a statement as it first runs it."""
        return lambda *params: self.query(sql, params, prepare=True)


class PsycopgBinary(PsycopgText):
    binary = True
