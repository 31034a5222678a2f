"""SQLAlchemy's reflection, and pandas on top of it."""

import pandas
import pytest
import sqlalchemy
from pandas.testing import assert_frame_equal

from samples import SAMPLES

SCHEME = "postgresql+psycopg"


@pytest.fixture(scope="module")
def engines():
    made = []

    def engine(url):
        made.append(sqlalchemy.create_engine(url, pool_pre_ping=True))
        return made[-1]

    yield engine
    for each in made:
        each.dispose()


@pytest.fixture(scope="module")
def analyst(engines, ana):
    return engines(ana.pg_url(scheme=SCHEME))


@pytest.fixture(scope="module")
def lake(engines, admin):
    return engines(admin.pg_url(scheme=SCHEME))


@pytest.fixture(scope="module")
def postgres(engines, source):
    return engines(sqlalchemy.make_url(source.url).set(drivername=SCHEME))


def test_names(analyst):
    inspector = sqlalchemy.inspect(analyst)
    assert inspector.default_schema_name == "public"
    schemas = set(inspector.get_schema_names()) - {"information_schema"}
    assert schemas == {"public", "sales", "samples", "trials", "views"}
    assert sorted(inspector.get_table_names()) == ["cards", "customers", "order_items", "orders"]
    assert sorted(inspector.get_table_names("sales")) == ["Price List", "returns"]
    assert inspector.get_view_names("public") == ["order_totals"]
    assert inspector.get_view_names("views") == ["customer_tickets"]
    assert "crm.tickets" in inspector.get_view_definition("customer_tickets", "views")
    assert inspector.has_table("orders")
    assert inspector.has_schema("sales")


def test_hidden_things_are_not_reflected(analyst):
    inspector = sqlalchemy.inspect(analyst)
    assert not inspector.has_table("secret_audits")
    assert not inspector.has_schema("secret_plans")
    with pytest.raises(sqlalchemy.exc.NoSuchTableError):
        inspector.get_columns("secret_audits")

    metadata = sqlalchemy.MetaData()
    metadata.reflect(analyst, views=True)
    assert metadata.tables["customers"].c.keys() == ["id", "name", "email", "region"]
    assert not metadata.tables["cards"].primary_key
    keys = {
        (str(key.parent), str(key.column))
        for table in metadata.tables.values()
        for key in table.foreign_keys
    }
    assert keys == {("orders.customer_id", "customers.id"), ("order_items.order_id", "orders.id")}


def test_kinds_of_things_that_the_lake_lacks(analyst):
    inspector = sqlalchemy.inspect(analyst)
    for listing in ("materialized_view", "foreign_table", "temp_table", "temp_view", "sequence"):
        assert getattr(inspector, f"get_{listing}_names")() == []
    assert inspector.get_enums() == inspector.get_domains() == []
    assert inspector.get_check_constraints("customers") == []
    assert inspector.get_unique_constraints("customers") == inspector.get_indexes("customers") == []


def reflected(engine, table, schema):
    inspector = sqlalchemy.inspect(engine)
    return {
        "columns": [
            (column["name"], repr(column["type"]), column["nullable"], column["comment"])
            for column in inspector.get_columns(table, schema)
        ],
        "comment": inspector.get_table_comment(table, schema),
        "primary key": inspector.get_pk_constraint(table, schema)["constrained_columns"],
        "foreign keys": sorted(
            [key[part] for part in ("constrained_columns", "referred_table", "referred_columns")]
            for key in inspector.get_foreign_keys(table, schema)
        ),
    }


@pytest.mark.parametrize(
    ("table", "schema"),
    [
        ("customers", None),
        ("orders", None),
        ("order_items", "public"),
        ("order_totals", None),
        ("returns", "sales"),
        ("Price List", "sales"),
    ],
)
def test_a_table_is_reflected_as_from_postgresql(lake, postgres, table, schema):
    assert reflected(lake, table, schema) == reflected(postgres, table, schema)


def test_each_type_is_reflected(lake, postgres):
    got, own = (sqlalchemy.inspect(e).get_multi_columns("samples") for e in (lake, postgres))
    for sample in SAMPLES:
        key = tuple(sample.table.split("."))
        expected = "TEXT()" if sample.served == "text" else repr(own[key][1]["type"])
        assert repr(got[key][1]["type"]) == expected, sample.name


def test_a_query_is_built_on_reflected_keys(analyst):
    metadata = sqlalchemy.MetaData()
    orders = sqlalchemy.Table("orders", metadata, autoload_with=analyst)
    customers = metadata.tables["customers"]
    query = (
        sqlalchemy.select(customers.c.email, sqlalchemy.func.count())
        .select_from(orders.join(customers))
        .where(orders.c.total > 1, customers.c.name.in_(["Ada", "Bo"]))
        .group_by(customers.c.email)
        .limit(5)
    )
    with analyst.connect() as connection:
        assert connection.execute(query).all() == [("****.com", 2)]


def test_pandas_reads_a_table_as_from_postgresql(analyst, postgres):
    got, expected = (
        pandas.read_sql_table("orders", engine, index_col="id").sort_index()
        for engine in (analyst, postgres)
    )
    assert_frame_equal(got, expected)


def test_pandas_reads_a_view_of_two_sources(analyst):
    frame = pandas.read_sql_table("customer_tickets", analyst, schema="views").sort_values("id")
    assert frame.to_dict("list") == {
        "id": [1, 3],
        "name": ["Ada", "Ada"],
        "email": ["****.com", "****.com"],
        "subject": ["Late", "Thanks"],
    }


def test_pandas_reads_in_chunks(analyst):
    sql = sqlalchemy.text("SELECT n FROM trials.numbers WHERE n > :least")
    with analyst.connect().execution_options(stream_results=True) as connection:
        chunks = list(pandas.read_sql(sql, connection, params={"least": 1000}, chunksize=8000))
    assert [len(chunk) for chunk in chunks] == [8000, 8000, 3000]
    assert sum(chunk["n"].sum() for chunk in chunks) == sum(range(1001, 20001))
