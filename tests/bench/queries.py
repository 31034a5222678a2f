"""The federated queries. Every engine gets the same text, but for the places of the tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import peer
import tpch
from servers import Kind

CUSTOMERS_A_SCALE = 150_000
ORDERS_A_SCALE = 1_500_000

# The positions of averages and quotients, to which each engine gives a precision of its own.
_QUOTIENTS = {1: (6, 7, 8), 8: (1,), 14: (0,), 17: (0,)}
_KINDS = {table.name: table.kind for table in tpch.TABLES}
_TABLE = rf"\b(?:{'|'.join(_KINDS)})\b"
# Only in a FROM clause, because `nation` is also the alias of a column.
_FROM = re.compile(rf"\b(?:FROM|JOIN)\s+(?:{_TABLE}(?:\s+\w+)?\s*,\s*)*{_TABLE}")


@dataclass(frozen=True)
class Query:
    """A statement over bare table names. `number` is None outside TPC-H's own."""

    name: str
    sql: str
    number: int | None = None
    ordered: bool = False
    quotients: tuple[int, ...] = ()


def of_tpch(numbers: list[int]) -> list[Query]:
    """TPC-H's queries with its validation parameters, from DuckDB's extension."""
    with peer.connect() as engine:
        peer.load(engine, "tpch")
        texts: dict[int, str] = dict(engine.execute("FROM tpch_queries()").fetchall())
    # DuckDB's text groups by an alias, which is not standard SQL and which Trino refuses.
    texts[15] = re.sub(r"(GROUP BY\s+)supplier_no", r"\1l_suppkey", texts[15])
    return [
        Query(f"Q{n}", texts[n].strip().removesuffix(";"), n, True, _QUOTIENTS.get(n, ()))
        for n in numbers
    ]


def joins(scale: float) -> list[Query]:
    """Three joins from some customers to their items: 1, 103 and 881 customers at scale 1."""
    # Wrapped around, so that a small scale has this customer too.
    customer = 12_345 % round(CUSTOMERS_A_SCALE * scale) + 1
    conditions = {
        "join, one name": f"c_name = 'Customer#{customer:09}'",
        "join, narrow": "c_acctbal BETWEEN 5000 AND 5010",
        "join, wide": "c_acctbal BETWEEN 5000 AND 5100",
    }
    return [
        Query(
            name,
            "SELECT c_name, count(*), sum(l_extendedprice) FROM customer"
            " JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey"
            f" WHERE {condition} GROUP BY c_name",
        )
        for name, condition in conditions.items()
    ]


def point(order: int) -> Query:
    """A read of the order at this position, counted from 1."""
    # TPC-H uses the first 8 of every 32 keys.
    key = order // 8 * 32 + order % 8
    return Query(f"order {key}", f"SELECT * FROM orders WHERE o_orderkey = {key}")


def qualified(query: Query, prefixes: Mapping[Kind, str]) -> str:
    """The text, with each table's name after the prefix of the server that holds it."""

    def place(table: re.Match[str]) -> str:
        return f"{prefixes[_KINDS[table[0]]]}.{table[0]}"

    return _FROM.sub(lambda clause: re.sub(_TABLE, place, clause[0]), query.sql)
