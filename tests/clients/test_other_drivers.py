"""Drivers that learn the server's types from its catalogs, or reset a pooled connection."""

import asyncio
from decimal import Decimal

import asyncpg
import psycopg
import pytest
import sqlalchemy
from adbc_driver_postgresql import dbapi


def test_adbc_for_postgresql_knows_the_types(ana):
    with dbapi.connect(ana.pg_url()) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT id, name FROM customers WHERE id = $1", (3,))
        assert cursor.fetch_arrow_table().to_pylist() == [{"id": 3, "name": "Cy"}]


def test_asyncpg_pools_connections_and_binds_arrays(ana):
    async def twice():
        async with asyncpg.create_pool(ana.pg_url(), min_size=1, max_size=1) as pool:
            sql = "SELECT id FROM orders WHERE id = ANY($1) AND total = ANY($2)"
            totals = [Decimal("12.5"), Decimal("0.99")]
            return [await pool.fetchval(sql, ids, totals) for ids in ([10, 11], [13])]

    assert asyncio.run(twice()) == [10, 13]


def test_pg8000_reflects_keys(admin):
    engine = sqlalchemy.create_engine(admin.pg_url(scheme="postgresql+pg8000"))
    table = sqlalchemy.Table("order_items", sqlalchemy.MetaData(), autoload_with=engine)
    engine.dispose()
    assert [column.name for column in table.primary_key] == ["order_id", "line"]


@pytest.mark.parametrize("number", ["1E+2", "1E-9", "0E-8", "-1.25E+1", "1.123456789012345"])
def test_a_decimal_parameter_keeps_its_value_however_it_is_written(admin, number):
    with psycopg.connect(admin.pg_url()) as connection:
        [found] = connection.execute("SELECT %t::numeric", [Decimal(number)]).fetchone()
    assert found == Decimal(number)
