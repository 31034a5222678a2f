"""The REST route, and the JSON in which it and MCP write values."""

import http.client
import json
import re
import urllib.error
from datetime import date, datetime, time
from decimal import Decimal

from drivers import Answer, Client, Failure
from values import Interval


class Rest(Client):
    protocol = "rest"

    def __init__(self, user):
        super().__init__()
        self.user = user

    def query(self, sql, params=()):
        try:
            with self.user.open("POST /v1/query", request(sql, params)) as response:
                return answer(json.load(response))
        except urllib.error.HTTPError as error:
            problem = json.load(error)
            raise Failure(problem["detail"], problem["code"]) from None
        except http.client.IncompleteRead as cut:
            raise Failure(cut.partial[-1000:].decode()) from None
        except ConnectionError as error:
            raise Failure(str(error)) from None


def request(sql, params):
    """JSON has no dates or decimals, so those go as text."""
    plain = [p if isinstance(p, int | float | None) else str(p) for p in params]
    return {"sql": sql, "params": plain, "source": "shop"}


def answer(body):
    types = [column["type"] for column in body["columns"]]
    rows = [[_value(*cell) for cell in zip(types, row, strict=True)] for row in body["rows"]]
    return Answer(
        [column["name"] for column in body["columns"]], rows, body.get("truncated", False)
    )


def _interval(text):
    months, days, seconds = re.fullmatch(r"P(.+)M(.+)DT(.+)S", text).groups()
    return Interval(int(months), int(days), int(Decimal(seconds) * 10**6))


PARSERS = {
    "real": float,
    "double": float,
    "decimal": Decimal,
    "binary": bytes.fromhex,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "timestamptz": datetime.fromisoformat,
    "interval": _interval,
}


def _value(kind, value):
    if value is None:
        return None
    if element := re.fullmatch(r"list\((.+)\)", kind):
        return [_value(element[1], item) for item in value]
    parse = PARSERS.get(kind.partition("(")[0])
    return parse(value) if parse else value
