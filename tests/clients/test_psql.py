"""The real psql."""

import csv
import dataclasses
import io
import os

import pexpect
import pytest

from gateway import PATIENCE


@pytest.fixture
def listed(psql):
    """Some columns of what a command lists."""

    def listed(url, command, *columns):
        rows = csv.DictReader(io.StringIO(psql(url, command, flags=["--csv"])))
        return [" ".join(row[column] for column in columns).strip() for row in rows]

    return listed


@pytest.fixture
def described(psql):
    """The lines that a command prints, unaligned."""
    return lambda url, command: [
        line.strip() for line in psql(url, command, flags=["--no-align"]).splitlines()
    ]


@pytest.fixture
def shell(staff):
    env = {"HOME": "/nonexistent", "TERM": "dumb", "PSQL_HISTORY": os.devnull}
    arguments = ["--no-psqlrc", "--pset=pager=off", "--set=PROMPT1=ready> ", staff.pg_url()]
    shell = pexpect.spawn(
        os.environ["VLAKE_PSQL"], arguments, env=env, timeout=PATIENCE, encoding="utf-8"
    )
    shell.expect_exact("ready> ")
    yield shell
    shell.close(force=True)


def test_databases_are_the_visible_sources(listed, ana, admin):
    assert listed(ana.pg_url(), r"\l", "Name") == ["crm", "shop", "vlake"]
    assert listed(admin.pg_url(), r"\l+", "Name") == ["crm", "secret_vault", "shop", "vlake"]


def test_schemas(listed, ana, admin):
    assert listed(ana.pg_url(), r"\dn", "Name") == ["public", "sales", "samples", "trials", "views"]
    assert "secret_plans" in listed(admin.pg_url(), r"\dn+", "Name")
    assert listed(ana.pg_url("crm"), r"\dn", "Name") == ["main", "views"]


@pytest.mark.parametrize("database", ["vlake", "postgres"])
def test_the_gateway_s_own_database_shows_sources_as_schemas(listed, ana, database):
    url = ana.pg_url(database)
    assert {"crm", "shop", "views"} <= set(listed(url, r"\dn", "Name"))
    assert listed(url, r"\dt crm.*", "Schema", "Name") == ["crm tickets"]
    assert listed(url, "SELECT count(*) AS n FROM crm.tickets", "n") == ["3"]


def test_tables_and_views(listed, ana, admin):
    tables = ["cards", "customers", "order_items", "orders"]
    assert listed(ana.pg_url(), r"\dt", "Name") == tables
    assert listed(admin.pg_url(), r"\dt", "Name") == [*tables, "secret_audits"]
    assert listed(ana.pg_url(), r"\dt sales.*", "Name") == ["Price List", "returns"]
    assert listed(ana.pg_url(), r"\dv public.*", "Name", "Type") == ["order_totals view"]
    assert "order_totals view" in listed(ana.pg_url(), r"\d", "Name", "Type")
    assert listed(ana.pg_url("crm"), r"\dt", "Schema", "Name") == ["main tickets"]


def test_listings_have_comments(listed, ana):
    assert listed(ana.pg_url(), r"\dt+ public.*ers", "Name", "Description") == [
        "customers Everyone who buys coffee",
        "orders One row for each order",
    ]
    assert listed(ana.pg_url(), r"\dv+ views.*", "Name", "Description") == [
        "customer_tickets Tickets with their customers"
    ]


@pytest.mark.parametrize("table", ["orders", "order_items", "sales.returns", 'sales."Price List"'])
def test_a_table_is_described_as_postgresql_does(described, source, admin, table):
    assert described(admin.pg_url(), rf"\d {table}") == described(source.url, rf"\d {table}")


def test_a_view_is_described(described, source, ana):
    assert described(ana.pg_url(), r"\d order_totals") == described(source.url, r"\d order_totals")
    lines = described(ana.pg_url(), r"\d+ views.customer_tickets")
    assert lines[0] == 'View "views.customer_tickets"'
    assert [line.split("|")[0] for line in lines[2:6]] == ["id", "name", "email", "subject"]


def test_a_description_has_comments_and_only_visible_keys(described, ana):
    lines = described(ana.pg_url(), r"\d+ customers")
    columns = [line.split("|") for line in lines if "|" in line][1:]
    assert [(column[0], column[1], column[3], column[-1]) for column in columns] == [
        ("id", "integer", "not null", ""),
        ("name", "text", "not null", "As on the café's sign"),
        ("email", "text", "", ""),
        ("region", "text", "", ""),
    ]
    assert [line for line in lines if " KEY" in line] == [
        '"customers_pkey" PRIMARY KEY, btree (id)',
        (
            'TABLE "orders" CONSTRAINT "orders_customer_id_fkey"'
            " FOREIGN KEY (customer_id) REFERENCES customers(id)"
        ),
    ]


def test_keys_that_touch_something_hidden_are_left_out(psql, ana, admin):
    assert "FOREIGN KEY (audit_id)" in psql(admin.pg_url(), r"\d orders")
    assert "FOREIGN KEY (audit_id)" not in psql(ana.pg_url(), r"\d orders")
    assert psql(admin.pg_url(), r"\d cards").count(" KEY") == 2
    assert " KEY" not in psql(ana.pg_url(), r"\d cards")


@pytest.mark.parametrize("database", ["shop", "vlake"])
def test_no_command_shows_a_hidden_name(psql, ana, admin, database):
    commands = [r"\l+", r"\dn+", r"\dt+ *.*", r"\dv+ *.*", r"\di+ *.*", r"\dp *.*", r"\du", r"\dx"]
    commands += [r"\df", r"\dT", r"\d+ *.customer*", r"\d+ *.cards", r"\d+ *.orders"]
    assert "secret" in psql(admin.pg_url(database), *commands[:3])
    assert "secret" not in psql(ana.pg_url(database), *commands)


def test_a_hidden_table_is_as_one_that_does_not_exist(psql, ana):
    hidden = psql(ana.pg_url(), r"\d secret_audits", fails=True)
    assert hidden.replace("secret_audits", "nope") == psql(ana.pg_url(), r"\d nope", fails=True)


def test_browsing_leaves_no_receipt(psql, gateway, staff):
    psql(staff.pg_url(), r"\l", r"\dt", r"\d orders", "BEGIN", "SHOW TimeZone", "COMMIT")
    assert gateway.receipts(staff) == []


@pytest.mark.parametrize(
    "options", ["", "csv", "csv header", "(format csv, delimiter ';', null '-')"]
)
@pytest.mark.parametrize("table", ["orders", "samples.of_text", "samples.of_texts"])
def test_copy_writes_what_postgresql_does(psql, source, ana, table, options):
    command = rf"\copy (SELECT * FROM {table} ORDER BY 1) TO STDOUT {options}"
    assert psql(ana.pg_url(), command) == psql(source.url, command)


def test_copy_of_a_table_is_masked_and_has_a_receipt(psql, gateway, tmp_path):
    user = gateway.user("analysts", region="south")
    file = tmp_path / "customers.csv"
    assert psql(user.pg_url(), rf"\copy customers TO '{file}' csv header") == "COPY 1\n"
    assert file.read_text() == "id,name,email,region\n2,Bo,****.org,south\n"
    assert [receipt["rows"] for receipt in gateway.receipts(user)] == [1]


def test_copy_that_fails_late_says_so(psql, staff):
    command = r"\copy (SELECT * FROM trials.fails_late) TO STDOUT"
    assert "division by zero" in psql(staff.pg_url(), command, fails=True)


def test_several_statements_in_one_message(psql, ana):
    sql = "SELECT 'a;b'; ; SELECT count(*) FROM orders"
    assert psql(ana.pg_url(), sql, flags=["-At"]) == "a;b\n4\n"


def test_rows_in_batches(psql, ana):
    sql = "SELECT n FROM trials.numbers ORDER BY n"
    rows = psql(ana.pg_url(), sql, flags=["-At", "--set=FETCH_COUNT=3000"]).split()
    assert rows == [str(n) for n in range(1, 20001)]


def test_an_error_points_at_its_place(psql, ana):
    complaint = psql(ana.pg_url(), "SELECT 'é',\n  id, emial FROM customers", fails=True)
    assert "LINE 2:   id, emial FROM customers\n" + " " * 14 + "^\n" in complaint
    assert "email" in complaint


def test_signing_in(psql, ana):
    assert "Ada" in psql(
        dataclasses.replace(ana, name="other").pg_url(), "SELECT name FROM customers"
    )
    wrong = dataclasses.replace(ana, token="wrong")
    assert "FATAL" in psql(wrong.pg_url(), "SELECT 1", fails=True)
    hidden = psql(ana.pg_url("secret_vault"), "SELECT 1", fails=True)
    assert hidden.replace("secret_vault", "nope") == psql(
        ana.pg_url("nope"), "SELECT 1", fails=True
    )


def test_tab_completes_a_table(shell):
    shell.send("SELECT count(*) + 1000 FROM order_i\t")
    shell.expect_exact("order_items")
    shell.sendline(";")
    shell.expect_exact("1003")


def test_ctrl_c_cancels_at_the_source(shell, watched):
    shell.sendline("SELECT * FROM trials.slow;")
    watched.await_sleeping()
    shell.sendintr()
    shell.expect_exact("ERROR")
    watched.await_idle()
    shell.expect_exact("ready> ")
    shell.sendline("SELECT 1000 + 1;")
    shell.expect_exact("1001")
