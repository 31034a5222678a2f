"""The JDBC drivers of PostgreSQL and Flight SQL: their metadata, batches and cancel."""

import dataclasses
import urllib.parse

import pytest

from drivers import Failure, jdbc
from gateway import eventually
from samples import SAMPLES

both = pytest.mark.parametrize("name", ["pg-jdbc-text", "flight-jdbc"])

KEY = ("PKTABLE_NAME", "PKCOLUMN_NAME", "FKTABLE_NAME", "FKCOLUMN_NAME", "KEY_SEQ")
CUSTOMER = ("customers", "id", "orders", "customer_id", 1)
# The constants of java.sql.Types.
BIGINT, INTEGER, VARCHAR = -5, 4, 12


@pytest.fixture
def metadata(name, connect, ana):
    return connect(name, ana).connection.getMetaData()


@pytest.fixture
def postgres(jvm, source):
    """The driver's connection to the source itself."""
    url = urllib.parse.urlsplit(source.url)
    address = f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}"
    connection = jvm.connect(address, user=url.username, password=url.password)
    yield connection
    connection.close()


@both
def test_catalogs_and_schemas(metadata):
    assert set(metadata.getCatalogs().pick("TABLE_CAT")) >= {("crm",), ("shop",)}
    assert metadata.getSchemas("shop", "sa%").pick("TABLE_SCHEM") == [("sales",), ("samples",)]
    assert set(metadata.getTableTypes().pick("TABLE_TYPE")) >= {("TABLE",), ("VIEW",)}


@both
def test_tables(metadata):
    def tables(schema, pattern, types=None):
        return metadata.getTables("shop", schema, pattern, types).pick("TABLE_NAME", "TABLE_TYPE")

    names = ["cards", "customers", "order_items", "orders"]
    assert tables("public", "%", ["TABLE"]) == [(name, "TABLE") for name in names]
    assert tables("public", "order_t%") == [("order_totals", "VIEW")]
    assert tables("sales", "Price%", ["TABLE", "VIEW"]) == [("Price List", "TABLE")]
    views = metadata.getTables(None, None, "customer_t%", None).pick("TABLE_NAME", "TABLE_TYPE")
    assert set(views) == {("customer_tickets", "VIEW")}


@both
def test_columns(metadata):
    columns = metadata.getColumns("shop", "public", "customers", "%")
    assert columns.pick("COLUMN_NAME", "DATA_TYPE", "IS_NULLABLE", "ORDINAL_POSITION") == [
        ("id", INTEGER, "NO", 1),
        ("name", VARCHAR, "NO", 2),
        ("email", VARCHAR, "YES", 3),
        ("region", VARCHAR, "YES", 4),
    ]
    total = metadata.getColumns("shop", "public", "orders", "total")
    assert total.pick("COLUMN_SIZE", "DECIMAL_DIGITS") == [(10, 2)]


@both
def test_keys(metadata):
    primary = metadata.getPrimaryKeys("shop", "public", "order_items")
    assert sorted(primary.pick("KEY_SEQ", "COLUMN_NAME")) == [(1, "order_id"), (2, "line")]
    assert metadata.getImportedKeys("shop", "sales", "returns").pick(*KEY) == [
        ("order_items", "order_id", "returns", "order_id", 1),
        ("order_items", "line", "returns", "line", 2),
    ]
    between = metadata.getCrossReference("shop", "public", "customers", "shop", "public", "orders")
    assert between.pick(*KEY) == [CUSTOMER]


@both
def test_keys_that_touch_something_hidden_are_left_out(metadata):
    assert metadata.getImportedKeys("shop", "public", "orders").pick(*KEY) == [CUSTOMER]
    assert metadata.getExportedKeys("shop", "public", "customers").pick(*KEY) == [CUSTOMER]
    assert metadata.getImportedKeys("shop", "public", "cards").read().rows == []
    assert metadata.getPrimaryKeys("shop", "public", "cards").read().rows == []
    assert metadata.getPrimaryKeys("shop", "public", "secret_audits").read().rows == []


@both
def test_no_listing_shows_a_hidden_name(name, connect, ana, admin):
    def listings(user):
        metadata = connect(name, user).connection.getMetaData()
        yield metadata.getCatalogs()
        yield metadata.getSchemas()
        yield metadata.getTables(None, None, "%", None)
        yield metadata.getColumns(None, None, "%", "%")

    assert all("secret" in repr(listing.read()) for listing in listings(admin))
    assert all("secret" not in repr(listing.read()) for listing in listings(ana))


@both
def test_cancel_reaches_the_source(name, connect, gateway, staff, watched):
    client = connect(name, staff)
    statement = client.connection.createStatement()
    running = statement.start("executeQuery", "SELECT * FROM trials.slow")
    watched.await_sleeping()
    statement.cancel()
    watched.await_idle()
    eventually("the driver returns", running.isDone)
    # The Flight SQL driver may give a result that only fails when it is read.
    with pytest.raises(Failure):
        running.get().read()
    assert [receipt["state"] for receipt in gateway.receipts(staff)] == ["cancelled"]
    assert client.query("SELECT count(*) FROM orders").rows == [[4]]


@both
def test_a_statement_is_described_before_it_runs(name, connect, ana):
    connection = connect(name, ana).connection
    statement = connection.prepareStatement("SELECT id FROM orders WHERE customer_id = ?")
    assert statement.getMetaData().getColumnType(1) == BIGINT
    assert statement.getParameterMetaData().getParameterType(1) == INTEGER


class TestPostgres:
    @pytest.fixture
    def connection(self, connect, staff):
        return connect("pg-jdbc-text", staff).connection

    def test_comments(self, connection):
        metadata = connection.getMetaData()
        table = metadata.getTables(None, "public", "orders", None)
        assert table.pick("REMARKS") == [("One row for each order",)]
        column = metadata.getColumns(None, "public", "customers", "name")
        assert column.pick("REMARKS") == [("As on the café's sign",)]

    def test_columns_are_as_in_postgresql(self, connection, postgres):
        fields = ("DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "NULLABLE")

        def types(server):
            columns = server.getMetaData().getColumns(None, "samples", "%", "v")
            return {table: rest for table, *rest in columns.pick("TABLE_NAME", *fields)}

        got, own = types(connection), types(postgres)
        for sample in SAMPLES:
            like = "text" if sample.served == "text" else sample.name
            assert got[f"of_{sample.name}"] == own[f"of_{like}"], sample.name
            assert got[f"of_{sample.name}"][1] == sample.served

    def test_the_other_calls_of_a_schema_browser(self, connection):
        metadata = connection.getMetaData()
        assert metadata.getDatabaseMajorVersion() == 16
        assert metadata.getMaxColumnNameLength() >= 63
        assert isinstance(metadata.getSQLKeywords(), str)
        assert {("int4",), ("text",)} <= set(metadata.getTypeInfo().pick("TYPE_NAME"))
        key = [("order_id",), ("line",)]
        index = metadata.getIndexInfo(None, "public", "order_items", True, True)
        assert index.pick("COLUMN_NAME") == key
        identifier = metadata.getBestRowIdentifier(None, "public", "order_items", 0, True)
        assert sorted(identifier.pick("COLUMN_NAME")) == sorted(key)
        metadata.getTablePrivileges(None, "public", "orders").read()
        assert metadata.getFunctions(None, "public", "%").read().rows == []
        assert metadata.getProcedures(None, "public", "%").read().rows == []
        assert metadata.getUDTs(None, "sales", "none", None).read().rows == []

    def test_a_result_s_metadata(self, connection):
        results = connection.createStatement().executeQuery("SELECT id, total FROM orders")
        columns = results.getMetaData()
        assert [columns.getColumnTypeName(i) for i in (1, 2)] == ["int8", "numeric"]
        assert (columns.getPrecision(2), columns.getScale(2)) == (10, 2)
        # A server need not tell which table a column is from, but must not name another.
        assert columns.getTableName(1) in ("orders", "")
        assert columns.isNullable(2) != 0

    def test_a_pool_s_calls(self, connection):
        assert connection.isValid(0)
        assert (connection.getCatalog(), connection.getSchema()) == ("shop", "public")
        connection.setClientInfo("ApplicationName", "report")
        connection.setTransactionIsolation(connection.getTransactionIsolation())
        connection.setReadOnly(True)
        connection.setSchema("sales")
        connection.setAutoCommit(False)
        savepoint = connection.setSavepoint()
        with pytest.raises(Failure):
            connection.createStatement().executeQuery("SELECT * FROM orders")
        connection.rollback(savepoint)
        results = connection.createStatement().executeQuery("SELECT id FROM returns")
        assert results.read().rows == [[1]]
        connection.commit()

    def test_rows_in_batches(self, connection, gateway, staff):
        connection.setAutoCommit(False)
        statement = connection.createStatement()
        statement.setFetchSize(3000)
        results = statement.executeQuery("SELECT n FROM trials.numbers ORDER BY n")
        other = connection.createStatement().executeQuery("SELECT count(*) FROM orders")
        assert other.read().rows == [[4]]
        assert results.read().rows == [[n] for n in range(1, 20001)]
        connection.commit()
        assert sorted(receipt["rows"] for receipt in gateway.receipts(staff)) == [1, 20000]

    def test_a_result_that_is_left_half_read_ends_with_its_transaction(self, connection, watched):
        connection.setAutoCommit(False)
        statement = connection.createStatement()
        statement.setFetchSize(2)
        results = statement.executeQuery("SELECT * FROM trials.endless")
        assert [results.next() and results.getLong(1) for _ in range(5)] == [1, 2, 3, 4, 5]
        connection.rollback()
        watched.await_idle()

    def test_a_limit_on_rows_frees_the_source(self, connection, watched):
        statement = connection.createStatement()
        statement.setMaxRows(3)
        assert len(statement.executeQuery("SELECT * FROM trials.endless").read().rows) == 3
        watched.await_idle()

    def test_refusals_at_sign_in_have_their_sqlstates(self, jvm, ana):
        address = f"jdbc:postgresql://{ana.host}:{ana.pg_port}"
        for database, token, sqlstate in [
            ("shop", "wrong", "28P01"),
            ("secret_vault", "wrong", "28P01"),
            ("secret_vault", ana.token, "3D000"),
            ("nope", ana.token, "3D000"),
        ]:
            with pytest.raises(Failure) as failure:
                jvm.connect(f"{address}/{database}", user="ana", password=token)
            assert failure.value.code == sqlstate


class TestFlight:
    def test_the_server_tells_of_itself(self, connect, ana):
        metadata = connect("flight-jdbc", ana).connection.getMetaData()
        assert metadata.getDatabaseProductName() == "vlake"
        assert metadata.getDatabaseProductVersion()
        assert metadata.isReadOnly()
        assert metadata.getIdentifierQuoteString() == '"'

    @pytest.mark.parametrize(
        "call",
        [
            "getSQLKeywords",
            "getNumericFunctions",
            "getStringFunctions",
            "getSystemFunctions",
            "getTimeDateFunctions",
            "getSearchStringEscape",
            "getExtraNameCharacters",
            "getCatalogTerm",
            "getSchemaTerm",
            "isCatalogAtStart",
            "supportsTransactions",
            "supportsColumnAliasing",
            "supportsOuterJoins",
            "getMaxColumnNameLength",
            "getDefaultTransactionIsolation",
        ],
    )
    def test_a_schema_browser_s_questions_are_answered(self, connect, ana, call):
        """The driver throws a NullPointerException where the server's SqlInfo has no entry."""
        assert getattr(connect("flight-jdbc", ana).connection.getMetaData(), call)() is not None

    def test_a_plain_statement(self, connect, ana):
        statement = connect("flight-jdbc", ana).connection.createStatement()
        results = statement.executeQuery("SELECT name, email FROM customers WHERE id = 1")
        assert results.read().rows == [["Ada", "****.com"]]

    def test_the_token_as_a_password(self, jvm, ana):
        with jdbc.Flight(ana, jvm, user="anyone", password=ana.token) as client:
            assert client.query("SELECT count(*) FROM customers").rows == [[3]]
        with pytest.raises(Failure, match="UNAUTHENTICATED"):
            jdbc.Flight(ana, jvm, user="ana", password="wrong")

    def test_a_wrong_token(self, connect, ana):
        with pytest.raises(Failure, match="UNAUTHENTICATED"):
            connect("flight-jdbc", dataclasses.replace(ana, token="wrong")).query("SELECT 1")
