"""psycopg 3. Where PostgreSQL has the same data, its own answer is the one expected."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from psycopg import errors
from psycopg.pq import DiagnosticField, ExecStatus, TransactionStatus
from psycopg.types import TypeInfo

from gateway import PATIENCE, eventually
from samples import SAMPLES

PLACED = "SELECT placed_at FROM orders ORDER BY id"
ONE = "SELECT id FROM orders WHERE id = 10"
WRONG = "SELECT nope FROM orders"

# Both servers run each script, statement by statement, and must answer alike.
SCRIPTS = {
    "a transaction": ["BEGIN", ONE, "COMMIT", "START TRANSACTION", ONE, "ROLLBACK", "BEGIN", "END"],
    "a transaction's modes": [
        "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY",
        "SET TRANSACTION READ ONLY",
        "SHOW transaction_isolation",
        "ABORT",
        "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED",
    ],
    "no transaction to end": ["COMMIT", "ROLLBACK", "BEGIN", "BEGIN", "COMMIT", ONE],
    "a failed transaction": ["BEGIN", WRONG, ONE, "SHOW TimeZone", "COMMIT", ONE],
    "savepoints": [
        "BEGIN",
        "SAVEPOINT a",
        WRONG,
        "ROLLBACK TO SAVEPOINT a",
        ONE,
        "RELEASE a",
        "COMMIT",
    ],
    "nothing to run": ["", ";", "-- only a comment"],
    "time zones": [
        "SET TIME ZONE 'America/New_York'",
        "SHOW TimeZone",
        PLACED,
        "SET timezone TO 'Asia/Kathmandu'",
        PLACED,
        "SELECT v FROM samples.of_instants ORDER BY n",
        "SET TIME ZONE 'Mars/Olympus'",
        "RESET TimeZone",
        PLACED,
    ],
    "a time zone in expressions": [
        "SET TIME ZONE 'Asia/Tokyo'",
        "SELECT CAST(placed_at AS date) AS day FROM orders ORDER BY id",
        "SELECT date_trunc('month', placed_at) AS month FROM orders ORDER BY id",
        "SELECT CAST(extract(hour FROM placed_at) AS integer) AS hour FROM orders ORDER BY id",
        "SELECT id FROM orders WHERE placed_at < '2025-02-01 00:00' ORDER BY id",
        "SELECT CAST('2025-01-01 00:00' AS timestamptz) AS midnight",
    ],
    "a local setting": [
        "BEGIN",
        "SET LOCAL TIME ZONE 'Asia/Tokyo'",
        PLACED,
        "COMMIT",
        PLACED,
    ],
    "a setting that is rolled back": ["BEGIN", "SET TIME ZONE 'Asia/Tokyo'", "ROLLBACK", PLACED],
    "search_path": [
        "SELECT id FROM returns",
        "SET search_path TO sales, public",
        "SHOW search_path",
        "SELECT current_schema() AS name",
        "SELECT id FROM returns",
        ONE,
        "SET search_path = sales",
        ONE,
        "RESET search_path",
        ONE,
    ],
    "statement_timeout": [
        "SHOW statement_timeout",
        "SET statement_timeout = 120000",
        "SHOW statement_timeout",
        "SET statement_timeout TO '90s'",
        "SHOW statement_timeout",
        "SET statement_timeout = 'soon'",
        "RESET ALL",
        "SHOW statement_timeout",
    ],
    "drivers' settings": [
        "SET application_name = 'report'",
        "SHOW application_name",
        "SET extra_float_digits = 3",
        "SET client_encoding TO 'UTF8'",
        "SET DateStyle TO ISO",
        "SHOW DateStyle",
        "SHOW standard_conforming_strings",
        "SHOW no_such_setting",
    ],
    "a pool's reset": ["SET TIME ZONE 'Asia/Tokyo'", "DEALLOCATE ALL", "DISCARD ALL", PLACED],
    "a cursor": [
        "BEGIN",
        "DECLARE c NO SCROLL CURSOR FOR SELECT id FROM orders ORDER BY id",
        "FETCH c",
        "FETCH FORWARD 2 FROM c",
        "FETCH ALL IN c",
        "FETCH 1 FROM c",
        "CLOSE c",
        "FETCH c",
        "ROLLBACK",
    ],
    "a cursor ends with its transaction": [
        "BEGIN",
        f"DECLARE c CURSOR FOR {ONE}",
        "COMMIT",
        "FETCH c",
    ],
}


@pytest.fixture
def lake(staff):
    with closing(psycopg.connect(staff.pg_url(), autocommit=True)) as connection:
        yield connection


@pytest.fixture
def postgres(source):
    with closing(psycopg.connect(source.url, autocommit=True)) as connection:
        yield connection


def cells(result):
    return [
        [result.get_value(row, column) for column in range(result.nfields)]
        for row in range(result.ntuples)
    ]


def outcome(connection, sql, extended):
    """All that a client can tell of a statement, but for an error's words."""
    wire = connection.pgconn
    result = wire.exec_params(sql.encode(), []) if extended else wire.exec_(sql.encode())
    return {
        "status": ExecStatus(result.status).name,
        "sqlstate": result.error_field(DiagnosticField.SQLSTATE),
        "tag": result.command_status,
        "columns": [(result.fname(i), result.ftype(i)) for i in range(result.nfields)],
        "rows": cells(result),
        "transaction": connection.info.transaction_status.name,
        "zone": connection.info.parameter_status("TimeZone"),
    }


@pytest.mark.parametrize("extended", [False, True], ids=["simple", "extended"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_statements_act_as_in_postgresql(lake, postgres, script, extended):
    for sql in SCRIPTS[script]:
        assert outcome(lake, sql, extended) == outcome(postgres, sql, extended), sql


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_values_have_postgresql_s_bytes(lake, postgres, sample, binary):
    sql = f"SELECT v FROM {sample.table} ORDER BY n"
    # PostgreSQL's own types are cast to text where the gateway serves text.
    own = sql.replace("v FROM", "v::text FROM") if sample.served == "text" else sql
    got = lake.execute(sql, binary=binary).pgresult
    expected = postgres.execute(own, binary=binary).pgresult
    assert got.ftype(0) == expected.ftype(0)
    assert cells(got) == cells(expected)


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_years_that_python_lacks(lake, postgres, binary):
    sql = "SELECT * FROM samples.far_years ORDER BY day"
    got, expected = (server.execute(sql, binary=binary).pgresult for server in (lake, postgres))
    assert cells(got) == cells(expected)


def test_a_decimal_is_described_with_its_precision(lake):
    [column] = lake.execute("SELECT total FROM orders").description
    assert (column.precision, column.scale) == (10, 2)


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_nested_values_are_json(lake, binary):
    sql = "SELECT named_struct('a', 1, 'b', 'x') AS s, make_array(make_array(1), make_array(2, 3)) AS l"
    assert lake.execute(sql, binary=binary).fetchone() == ({"a": 1, "b": "x"}, [[1], [2, 3]])


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_an_array_as_a_parameter(lake, mark):
    sql = f"SELECT id FROM orders WHERE id = ANY({mark}) ORDER BY id"
    assert lake.execute(sql, [[13, 11, 99]]).fetchall() == [(11,), (13,)]


def test_a_statement_is_described_without_a_run(lake, postgres, gateway, staff):
    def describe(server):
        sql = b"SELECT id, total FROM orders WHERE customer_id = $1 AND placed_at > $2"
        server.pgconn.prepare(b"described", sql)
        result = server.pgconn.describe_prepared(b"described")
        parameters = [result.param_type(i) for i in range(result.nparams)]
        return parameters, [(result.ftype(i), result.fmod(i)) for i in range(result.nfields)]

    assert describe(lake) == describe(postgres)
    assert gateway.receipts(staff) == []


def test_a_policy_holds_for_a_statement_that_was_only_prepared(lake, gateway, staff):
    wire = lake.pgconn
    wire.prepare(b"names", b"SELECT name FROM customers ORDER BY id")
    wire.prepare(b"ids", b"SELECT id FROM orders")
    wire.describe_prepared(b"ids")
    gateway.restrict(staff, "filter", "shop.customers", rows="id = 2")
    gateway.restrict(staff, "mask", "shop.orders", columns=["id"], mask="hash")
    assert cells(wire.exec_prepared(b"names", [])) == [[b"Bo"]]
    # libpq describes each portal, so the new type may be served. The old values may not.
    result = wire.exec_prepared(b"ids", [])
    if result.status == ExecStatus.TUPLES_OK:
        assert [len(row[0]) for row in cells(result)] == [32] * 4
    else:
        assert result.error_field(DiagnosticField.SQLSTATE) == b"0A000"


def test_a_pipeline_stops_at_its_error(lake):
    with pytest.raises(errors.UndefinedColumn), lake.pipeline():
        first = lake.execute(ONE)
        lake.execute(WRONG)
        lake.execute(ONE)
    assert first.fetchall() == [(10,)]
    assert lake.execute(ONE).fetchall() == [(10,)]


def test_transaction_blocks(lake):
    with lake.transaction():
        with pytest.raises(errors.ReadOnlySqlTransaction), lake.transaction():
            lake.execute("UPDATE orders SET total = 0")
        assert lake.execute(ONE).fetchall() == [(10,)]
    assert lake.info.transaction_status == TransactionStatus.IDLE


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_a_named_cursor_fetches_in_batches(lake, gateway, staff, binary):
    with lake.transaction(), lake.cursor("numbers", binary=binary) as cursor:
        cursor.itersize = 7000
        cursor.execute("SELECT n FROM trials.numbers WHERE n > %s ORDER BY n", [10])
        assert cursor.fetchmany(2) == [(11,), (12,)]
        assert lake.execute(ONE).fetchall() == [(10,)]
        assert [n for (n,) in cursor] == list(range(13, 20001))
    assert sorted(receipt["rows"] for receipt in gateway.receipts(staff)) == [1, 19990]


def test_closing_a_cursor_frees_the_source(lake, watched):
    with lake.transaction():
        with lake.cursor("endless") as cursor:
            assert cursor.execute("SELECT * FROM trials.endless").fetchone()[0] == 1
        watched.await_idle()


def test_rows_come_before_a_late_error(lake):
    count = 0
    with pytest.raises(psycopg.Error, match="division by zero"):
        for _ in lake.cursor().stream("SELECT * FROM trials.fails_late", size=5000):
            count += 1
    assert count > 0


def test_cancel_reaches_the_source(lake, gateway, staff, watched):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lake.execute, "SELECT * FROM trials.slow")
        watched.await_sleeping()
        lake.cancel_safe()
        try:
            assert isinstance(running.exception(PATIENCE), errors.QueryCanceled)
            watched.await_idle()
        finally:
            watched.end_busy()
    assert [receipt["state"] for receipt in gateway.receipts(staff)] == ["cancelled"]
    assert lake.execute(ONE).fetchall() == [(10,)]


def test_a_cancel_with_nothing_running_spares_the_next_statement(lake):
    lake.cancel_safe()
    assert lake.execute(ONE).fetchall() == [(10,)]


def test_statement_timeout_ends_the_read_at_the_source(lake, watched):
    lake.execute("SET statement_timeout = '300ms'")
    with pytest.raises(errors.QueryCanceled):
        lake.execute("SELECT * FROM trials.slow")
    watched.await_idle()
    lake.execute("RESET statement_timeout")
    assert lake.execute(ONE).fetchall() == [(10,)]


def test_settings_in_the_start_up_message(staff, source):
    options = "-c TimeZone=Asia/Tokyo -c search_path=sales,public -c statement_timeout=90s"
    with (
        psycopg.connect(staff.pg_url(), options=options) as lake,
        psycopg.connect(source.url, options=options) as postgres,
    ):
        for sql in (PLACED, "SELECT id FROM returns", "SHOW statement_timeout"):
            assert outcome(lake, sql, False) == outcome(postgres, sql, False), sql


def test_who_and_where(ana):
    with psycopg.connect(ana.pg_url("crm"), user="other") as connection:
        assert connection.info.server_version // 10000 == 16
        sql = "SELECT current_user, current_database(), current_schema(), version()"
        *names, version = connection.execute(sql).fetchone()
        assert names == ["ana", "crm", "main"]
        assert version.startswith("PostgreSQL 16.")
        assert connection.execute("SELECT count(*) FROM shop.public.orders").fetchone() == (4,)


def test_types_are_looked_up(lake):
    text = TypeInfo.fetch(lake, "text")
    assert (text.oid, text.array_oid) == (25, 1009)
    assert TypeInfo.fetch(lake, "hstore") is None


@pytest.mark.parametrize("database", ["shop", "vlake"])
def test_no_relation_of_the_catalog_holds_a_hidden_name(ana, database):
    relations = """pg_database pg_namespace pg_class pg_attribute pg_type pg_constraint pg_index
        pg_description pg_tables pg_views information_schema.schemata information_schema.tables
        information_schema.columns information_schema.table_constraints
        information_schema.key_column_usage"""
    with psycopg.connect(ana.pg_url(database), autocommit=True) as connection:
        for relation in relations.split():
            rows = cells(connection.execute(f"SELECT * FROM {relation}").pgresult)
            assert rows and "secret" not in json.dumps(rows, default=repr), relation
        with pytest.raises(errors.UndefinedTable):
            connection.execute("SELECT 'secret_audits'::regclass")


def test_the_catalog_follows_a_change_of_policy(lake, gateway, staff):
    sql = "SELECT count(*) FROM pg_catalog.pg_class WHERE relname = 'orders'"
    assert lake.execute(sql, prepare=True).fetchone() == (1,)
    gateway.restrict(staff, "deny", "shop.orders")
    assert lake.execute(sql, prepare=True).fetchone() == (0,)


def test_an_idle_connection_ends_when_its_user_is_disabled(lake, admin, staff):
    def ended():
        try:
            lake.pgconn.consume_input()
        except psycopg.OperationalError:
            return True
        return False

    admin.call(f"PATCH /v1/users/{staff.name}", {"disabled": True})
    eventually("the gateway ends the connection", ended)
