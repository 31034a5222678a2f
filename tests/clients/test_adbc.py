"""The ADBC driver for Flight SQL, into Arrow, pandas and Polars."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pandas
import polars
import pyarrow
import pytest
from adbc_driver_flightsql import dbapi

from drivers import Failure
from drivers.adbc import Adbc
from gateway import PATIENCE
from samples import SAMPLES

ORDERS = """SELECT o.id, c.email, o.total, o.placed_at
    FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id > 10 ORDER BY o.id"""
EXPECTED = {
    "id": [11, 13],
    "email": ["****.com", None],
    "total": [Decimal("7.25"), Decimal("0.99")],
    "placed_at": [datetime(2025, 1, 31, 23, 30, tzinfo=UTC), datetime(2025, 7, 1, 12, tzinfo=UTC)],
}


@pytest.fixture
def client(connect, ana):
    return connect("adbc", ana)


def test_arrow_types_are_those_of_rest(client, ana):
    cursor = client.cursor()
    for sample in SAMPLES:
        sql = f"SELECT * FROM shop.{sample.table}"
        with ana.open(
            "POST /v1/query", {"sql": sql}, "application/vnd.apache.arrow.stream"
        ) as body:
            expected = pyarrow.ipc.open_stream(body.read()).schema
        cursor.execute(sql)
        assert cursor.fetch_arrow_table().schema == expected, sample.name


def test_into_pandas(client):
    frame = pandas.read_sql(ORDERS, client.connection, dtype_backend="pyarrow")
    assert pyarrow.Table.from_pandas(frame).to_pydict() == EXPECTED


def test_pandas_finds_a_table_by_its_name(client):
    frame = pandas.read_sql_table("order_items", client.connection, columns=["order_id", "line"])
    assert sorted(frame.values.tolist()) == [[10, 1], [10, 2], [12, 1]]


def test_into_polars(client):
    frame = polars.read_database(ORDERS, client.connection)
    assert frame.to_dict(as_series=False) == EXPECTED
    assert frame.schema["total"] == polars.Decimal(10, 2)


def objects(connection, **filters):
    """The columns of each table, by its three-part name."""
    catalogs = connection.adbc_get_objects(**filters).read_all().to_pylist()
    return {
        f"{catalog['catalog_name']}.{schema['db_schema_name']}.{table['table_name']}": [
            column["column_name"] for column in table["table_columns"]
        ]
        for catalog in catalogs
        for schema in catalog["catalog_db_schemas"]
        for table in schema["db_schema_tables"]
    }


def test_objects(client):
    tables = objects(client.connection)
    assert tables["shop.public.customers"] == ["id", "name", "email", "region"]
    assert tables["crm.main.tickets"] == ["id", "customer_id", "subject"]
    assert any(name.endswith(".customer_tickets") for name in tables)
    filtered = objects(client.connection, catalog_filter="shop", table_name_filter="ord%s")
    names = {name.removeprefix("shop.public.") for name in filtered}
    assert names == {"orders", "order_items", "order_totals"}


def test_objects_show_no_hidden_name(client, connect, admin):
    def everything(client):
        return repr(client.connection.adbc_get_objects().read_all().to_pylist())

    assert "secret_code" in everything(connect("adbc", admin))
    assert "secret" not in everything(client)


def test_a_table_s_schema(client):
    def schema(table):
        return client.connection.adbc_get_table_schema(
            table, catalog_filter="shop", db_schema_filter="public"
        )

    assert schema("orders").field("total").type == pyarrow.decimal128(10, 2)
    assert schema("customers").names == ["id", "name", "email", "region"]
    with pytest.raises(dbapi.Error):
        schema("secret_audits")


def test_the_server_tells_of_itself(client):
    assert client.connection.adbc_get_info()["vendor_name"] == "vlake"
    assert {"TABLE", "VIEW"} <= set(client.connection.adbc_get_table_types())


def test_a_statement_is_described_without_a_run(connect, gateway, staff):
    cursor = connect("adbc", staff).cursor()
    parameters = cursor.adbc_prepare("SELECT id FROM orders WHERE customer_id = ? AND total > ?")
    assert parameters.types == [pyarrow.int32(), pyarrow.decimal128(10, 2)]
    assert cursor.adbc_execute_schema("SELECT * FROM trials.slow").names == ["n"]
    assert gateway.receipts(staff) == []


def test_a_statement_that_is_not_prepared(client):
    """The DB-API prepares every statement, so this one goes through the layer below it."""
    statement = client.cursor().adbc_statement
    statement.set_sql_query(ORDERS)
    stream, _ = statement.execute_query()
    assert pyarrow.table(stream).to_pydict() == EXPECTED


def test_a_result_larger_than_a_grpc_message(client):
    cursor = client.cursor()
    cursor.execute("SELECT repeat('x', 5000) AS pad FROM trials.numbers WHERE n <= 8000")
    assert sum(batch.num_rows for batch in cursor.fetch_record_batch()) == 8000


def test_the_default_source_is_optional(ana):
    with Adbc(ana, database=None) as client:
        assert client.query("SELECT count(*) FROM crm.tickets").rows == [[3]]
        with pytest.raises(Failure):
            client.query("SELECT * FROM orders")


def test_the_token_as_a_password(ana):
    with Adbc(ana, username="anyone", password=ana.token) as client:
        assert client.query("SELECT count(*) FROM customers").rows == [[3]]


def test_errors_have_their_statuses(client, connect, ana):
    def status(run):
        with pytest.raises(Failure) as failure:
            run()
        return failure.value.code

    wrong = dataclasses.replace(ana, token="wrong")
    assert status(lambda: connect("adbc", wrong).query("SELECT 1")) == "UNAUTHENTICATED"
    assert status(lambda: Adbc(ana, username="ana", password="wrong")) == "UNAUTHENTICATED"
    assert status(lambda: client.query("SELECT * FROM secret_audits")) == "NOT_FOUND"
    assert status(lambda: client.query("SELECT )")) == "INVALID_ARGUMENT"


def test_cancel_reaches_the_source(connect, gateway, staff, watched):
    client = connect("adbc", staff)
    cursor = client.cursor()

    def run():
        cursor.execute("SELECT * FROM trials.slow")
        cursor.fetch_arrow_table()

    with ThreadPoolExecutor() as pool:
        running = pool.submit(run)
        try:
            watched.await_sleeping()
            cursor.adbc_cancel()
            assert "cancel" in str(running.exception(PATIENCE)).lower()
            watched.await_idle()
        finally:
            watched.end_busy()
    assert [receipt["state"] for receipt in gateway.receipts(staff)] == ["cancelled"]
    assert client.query("SELECT count(*) FROM orders").rows == [[4]]


def test_closing_a_half_read_result_frees_the_source(client, watched):
    with client.connection.cursor() as cursor:
        cursor.execute("SELECT * FROM trials.endless")
        assert cursor.fetchone()[0] == 1
    watched.await_idle()
