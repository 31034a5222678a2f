"""A real Superset takes vlake for PostgreSQL, reads its schemas and charts a cross-source view."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

import superset_server
from gateway import Gateway
from source import Source

pytestmark = pytest.mark.full

CUSTOMERS = {1: "north", 2: "south", 3: "north", 4: "west"}
# Each is (id, customer_id, ordered_at, total). They span a new year and a leap day.
ORDERS = [
    (
        n,
        n % 4 + 1,
        datetime(2023, 11, 1, tzinfo=UTC) + timedelta(hours=17 * n),
        Decimal(n * 37 % 400) / 4,
    )
    for n in range(300)
]
SHOP = """
CREATE TABLE orders (
  id integer PRIMARY KEY, customer_id integer, ordered_at timestamptz, total numeric(10, 2));
COMMENT ON TABLE orders IS 'One row for each checkout';
CREATE TABLE payroll (salary integer);
"""
VIEW = """SELECT o.ordered_at, o.total, c.region
FROM shop.orders o JOIN crm.customers c ON c.id = o.customer_id"""


@pytest.fixture(scope="module")
def uri(tmp_path_factory):
    """For a user who sees no payroll, and only the northern customers."""
    with Source() as shop, Gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        shop.connection.execute(SHOP)
        shop.connection.cursor().executemany("INSERT INTO orders VALUES (%s, %s, %s, %s)", ORDERS)
        lines = [f"{customer},{region}\n" for customer, region in CUSTOMERS.items()]
        (gateway.files / "customers.csv").write_text("".join(["id,region\n", *lines]))
        for name, url in {"shop": shop.url, "crm": gateway.files.as_uri()}.items():
            gateway.admin.call("POST /v1/sources", {"name": name, "url": url})
        gateway.admin.call("PUT /v1/views/sales", {"sql": VIEW})
        user = gateway.user()
        gateway.restrict(user, "allow", "shop.orders")
        gateway.restrict(user, "allow", "crm.customers")
        gateway.restrict(user, "filter", "crm.customers", rows="region = 'north'")
        yield user.pg_url("vlake")


@pytest.fixture(scope="module")
def superset(tmp_path_factory):
    with superset_server.serving(tmp_path_factory.mktemp("superset")) as server:
        yield server


@pytest.fixture(scope="module")
def database(superset, uri):
    settings = {"database_name": "lake", "sqlalchemy_uri": uri}
    superset.call("POST", "database/test_connection/", settings)
    return superset.call("POST", "database/", settings)["id"]


@pytest.fixture(scope="module")
def dataset(superset, database):
    view = {"database": database, "schema": "views", "table_name": "sales"}
    return superset.call("POST", "dataset/", view)["id"]


def test_it_reads_the_schemas_and_tables_that_the_user_may_see(superset, database):
    schemas = set(superset.call("GET", f"database/{database}/schemas/")["result"])
    assert schemas - {"information_schema", "public"} == {"crm", "shop", "views"}

    def tables(schema):
        found = superset.call("GET", f"database/{database}/tables/?q=(schema_name:{schema})")
        return [(table["value"], table["type"]) for table in found["result"]]

    assert tables("shop") == [("orders", "table")]
    assert tables("crm") == [("customers", "table")]
    assert tables("views") == [("sales", "view")]


def test_it_reads_a_table_s_columns_and_comment(superset, database):
    table = superset.call("GET", f"database/{database}/table_metadata/?schema=shop&name=orders")
    assert [(column["name"], column["longType"]) for column in table["columns"]] == [
        ("id", "INTEGER"),
        ("customer_id", "INTEGER"),
        ("ordered_at", "TIMESTAMP"),
        ("total", "NUMERIC(10, 2)"),
    ]
    assert table["comment"] == "One row for each checkout"


def test_a_dataset_has_the_view_s_columns(superset, dataset):
    columns = superset.call("GET", f"dataset/{dataset}")["result"]["columns"]
    is_time = {column["column_name"]: column["is_dttm"] for column in columns}
    assert is_time == {"ordered_at": True, "total": False, "region": False}


@pytest.mark.parametrize(("since", "until"), [(None, None), ("2023-12-15", "2024-03-01")])
def test_it_charts_the_view_by_month(superset, dataset, since, until):
    month = {
        "columnType": "BASE_AXIS",
        "expressionType": "SQL",
        "label": "ordered_at",
        "sqlExpression": "ordered_at",
        "timeGrain": "P1M",
    }
    revenue = {
        "expressionType": "SIMPLE",
        "aggregate": "SUM",
        "column": {"column_name": "total"},
        "label": "revenue",
    }
    period = f"{since} : {until}" if since else "No filter"
    query = {
        "columns": [month],
        "metrics": [revenue, "count"],
        "filters": [{"col": "ordered_at", "op": "TEMPORAL_RANGE", "val": period}],
        "orderby": [[revenue, False]],
        "row_limit": 1000,
    }
    context = {"datasource": {"id": dataset, "type": "table"}, "queries": [query]}
    [result] = superset.call("POST", "chart/data", context)["result"]

    totals, counts = Counter(), Counter()
    for _, customer, at, total in ORDERS:
        if CUSTOMERS[customer] == "north" and (not since or since <= f"{at:%Y-%m-%d}" < until):
            start = datetime(at.year, at.month, 1, tzinfo=UTC).timestamp() * 1000
            totals[start] += total
            counts[start] += 1
    assert len(totals) == (3 if since else 7)
    assert result["data"] == [
        {"ordered_at": start, "revenue": float(total), "count": counts[start]}
        for start, total in totals.most_common()
    ]


def test_sql_lab_runs_a_query_in_a_chosen_schema(superset, database):
    request = {
        "database_id": database,
        "schema": "crm",
        "sql": "SELECT id FROM customers ORDER BY id",
    }
    assert superset.call("POST", "sqllab/execute/", request)["data"] == [{"id": 1}, {"id": 3}]
