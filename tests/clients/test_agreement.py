"""One table of cases, through every protocol and client."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from drivers import CLIENTS, Failure, load
from drivers.rest import Rest
from samples import SAMPLES
from values import Real, same

pytestmark = pytest.mark.parametrize("name", CLIENTS, scope="module")

ADA = [1, "Ada", "****.com", "north"]
CY = [3, "Cy", None, "north"]
DI = [4, "Di", "****.net", "north"]

# The SQL, its parameters, and the names and rows that the analyst `ana` gets.
ANSWERS = {
    "masks, filters and denied columns": (
        "SELECT * FROM customers ORDER BY id",
        [],
        ["id", "name", "email", "region"],
        [ADA, CY, DI],
    ),
    "a condition sees the masked value": (
        "SELECT id FROM customers WHERE email = $1",
        ["ada@example.com"],
        ["id"],
        [],
    ),
    "a parameter does not pass the filter": (
        "SELECT id FROM customers WHERE region = $1 OR id = $2",
        ["south", 3],
        ["id"],
        [[3]],
    ),
    "a view of two sources": (
        "SELECT * FROM views.customer_tickets ORDER BY id",
        [],
        ["id", "name", "email", "subject"],
        [[1, "Ada", "****.com", "Late"], [3, "Ada", "****.com", "Thanks"]],
    ),
    "three-part names": (
        """SELECT count(*) AS n, sum(o.total) AS total
           FROM shop.public.orders o JOIN crm.main.tickets t USING (customer_id)""",
        [],
        ["n", "total"],
        [[5, Decimal("139.50")]],
    ),
    "quoted names": (
        'SELECT * FROM sales."Price List"',
        [],
        ["Blend Name", "select"],
        [["House", 9]],
    ),
    "no rows": ("SELECT id, total FROM orders WHERE id < 0", [], ["id", "total"], []),
    "no rows, known from the plan": ("SELECT id FROM orders LIMIT 0", [], ["id"], []),
    "a NULL of no type": ("SELECT NULL AS nothing", [], ["nothing"], [[None]]),
    "the NULLs of an outer join": (
        """SELECT c.id, o.id AS order_id, o.customer_id, o.placed_at
           FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.id = 4""",
        [],
        ["id", "order_id", "customer_id", "placed_at"],
        [[4, None, None, None]],
    ),
    "computed values": (
        """SELECT upper(name) AS name, id > 1 AS later, row_number() OVER (ORDER BY id) - 1 > 0 AS rest,
             CAST(id AS double precision) / 2 AS half FROM customers WHERE id = 1""",
        [],
        ["name", "later", "rest", "half"],
        [["ADA", False, False, 0.5]],
    ),
    "a final semicolon and comments": (
        "/* one */ SELECT id -- two\n FROM orders WHERE id = 10;",
        [],
        ["id"],
        [[10]],
    ),
    "a parameter is not SQL": (
        "SELECT id FROM customers WHERE name = $1",
        ["' OR 1 = 1 --"],
        ["id"],
        [],
    ),
    "a NULL parameter": ("SELECT id FROM customers WHERE email = $1", [None], ["id"], []),
    "a parameter for the limit": (
        "SELECT id FROM orders WHERE id > $1 ORDER BY id LIMIT $2",
        [10, 2],
        ["id"],
        [[11], [12]],
    ),
}

# A sample's name, and one of its values. The Flight SQL JDBC driver binds times in milliseconds,
# whatever unit the server asks for.
PARAMETERS = [
    ("boolean", False),
    ("smallint", -(2**15)),
    ("integer", 2**31 - 1),
    ("bigint", 2**63 - 1),
    ("double", 0.30000000000000004),
    ("decimal", Decimal("-9999999.99999")),
    ("text", "Zoë 咖啡 🫘"),
    ("text", 'it\'s "so", \\'),
    ("text", ""),
    ("date", date(2024, 2, 29)),
    ("time", time(10, 0, 1, 250000)),
    ("timestamp", datetime.fromisoformat("2025-01-02 03:04:05.5")),
    ("timestamptz", datetime(2025, 1, 2, 3, 4, 5, 500000, UTC)),
    ("binary", b"\0\xff\\'"),
]

# The SQL, words of the message, REST's code and the SQLSTATE.
ERRORS = {
    "syntax": ("SELECT * FROM orders WHERE )", ")", "invalid_sql", "42601"),
    "no such table": ("SELECT * FROM odrers", "odrers", "not_found", "42P01"),
    "a hidden table": ("SELECT * FROM secret_audits", "secret_audits", "not_found", "42P01"),
    "a hidden source": ("SELECT * FROM secret_vault.main.keys", "secret_vault", "not_found", "42P01"),
    "a hidden view": ("SELECT * FROM views.secret_keys", "secret_keys", "not_found", "42P01"),
    "no such column": ("SELECT nmae FROM customers", "nmae", "invalid_sql", "42703"),
    "a denied column": ("SELECT secret_code FROM customers", "secret_code", "invalid_sql", "42703"),
    "no such function": ("SELECT uper(name) FROM customers", "uper", "invalid_sql", "42883"),
    "a write": ("DELETE FROM orders", "read", "read_only", "25006"),
    "division by zero": (
        "SELECT 1 / (value - 2) FROM generate_series(1, 3) AS t (value)",
        "zero",
        "query_failed",
        "22012",
    ),
}  # fmt: skip

# Each has sent many batches when it fails.
LATE_ERRORS = {
    "at the source": "SELECT * FROM trials.fails_late",
    "in the gateway": "SELECT 1 / (70000 - n) AS ratio FROM generate_series(1, 80000) AS t (n)",
}

CHANGING = "SELECT id, name FROM customers WHERE id < $1 ORDER BY id"
# A policy, and the rows of CHANGING under it, or words of the error.
CHANGES = {
    "filter": ({"effect": "filter", "rows": "id = 2"}, [[2, "Bo"]]),
    "mask": ({"effect": "mask", "columns": ["name"], "mask": "null"}, [[1, None], [2, None]]),
    "denied column": ({"effect": "deny", "columns": ["name"]}, "name"),
    "denied table": ({"effect": "deny"}, "customers"),
}


@pytest.fixture(scope="module")
def client(name, ana, request):
    """One connection of `ana` for many cases, so each failure must also leave it usable."""
    extra = [request.getfixturevalue("jvm")] if "jdbc" in name else []
    with load(name)(ana, *extra) as client:
        yield client


def assert_rows(actual, expected):
    assert len(actual) == len(expected), actual
    for got, wanted in zip(actual, expected, strict=True):
        assert same(got, wanted), f"{got!r:.300} is not {wanted!r:.300}"


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_each_type(client, sample):
    answer = client.query(f"SELECT v FROM {sample.table} ORDER BY n")
    assert_rows(answer.rows, [[client.received(v)] for v in [*sample.values.values(), None]])


def test_types_that_only_the_gateway_makes(client):
    answer = client.query(
        """SELECT CAST(-128 AS tinyint) AS tiny, CAST(0.5 AS real) AS half,
             CAST('18446744073709551615' AS bigint unsigned) AS huge"""
    )
    [[tiny, half, huge]] = answer.rows
    assert same([tiny, half], [-128, Real(0.5)])
    # The Flight SQL driver gives the same bits in a signed long.
    assert int(huge) % 2**64 == 2**64 - 1 and (huge > 0 or client.protocol == "flight")


@pytest.mark.parametrize("case", ANSWERS)
def test_answers(client, case):
    sql, params, names, rows = ANSWERS[case]
    answer = client.query(sql, params)
    assert answer.names == names
    assert_rows(answer.rows, rows)
    assert not answer.truncated


@pytest.mark.parametrize(("kind", "value"), PARAMETERS, ids=[kind for kind, _ in PARAMETERS])
def test_typed_parameters(client, kind, value):
    sql = f"SELECT v FROM samples.of_{kind} WHERE v = $1"
    if kind == "binary" and client.protocol in ("rest", "mcp"):
        answer = client.query(sql.replace("$1", "decode($1, 'hex')"), [value.hex()])
    else:
        answer = client.query(sql, [value])
    assert_rows(answer.rows, [[value]])


def test_a_prepared_statement_takes_new_values(client):
    run = client.prepare("SELECT name FROM customers WHERE id = $1")
    assert [run(key).rows for key in (1, 3, 2, 4)] == [[["Ada"]], [["Cy"]], [], [["Di"]]]


def test_many_batches(client):
    answer = client.query("SELECT n FROM trials.numbers ORDER BY n")
    count = 1000 if client.protocol == "mcp" else 20000
    assert answer.rows == [[n] for n in range(1, count + 1)]
    assert answer.truncated == (client.protocol == "mcp")


@pytest.mark.parametrize("case", ERRORS)
def test_errors(client, case):
    sql, words, code, sqlstate = ERRORS[case]
    with pytest.raises(Failure) as failure:
        client.query(sql)
    assert words in str(failure.value)
    if expected := {"rest": code, "postgres": sqlstate, "mcp": "tool"}.get(client.protocol):
        assert failure.value.code == expected
    assert client.query("SELECT count(*) FROM orders").rows == [[4]]


@pytest.mark.parametrize(
    ("sql", "suggestion"),
    [
        ("SELECT * FROM custmers", "customers"),
        ("SELECT emial FROM customers", "email"),
        ("SELECT * FROM ecret_audits", None),
        ("SELECT ecret_code FROM customers", None),
    ],
)
def test_errors_suggest_only_visible_names(client, sql, suggestion):
    with pytest.raises(Failure) as failure:
        client.query(sql)
    assert "secret" not in str(failure.value)
    assert not suggestion or suggestion in str(failure.value)


def test_a_source_that_fails_after_some_rows(client):
    with pytest.raises(Failure, match="division by zero"):
        client.query("SELECT * FROM trials.fails_soon")


@pytest.mark.parametrize("case", LATE_ERRORS)
def test_an_error_mid_stream_never_looks_complete(name, connect, gateway, staff, case):
    client = connect(name, staff)
    try:
        answer = client.query(LATE_ERRORS[case])
    except Failure as failure:
        assert "zero" in str(failure)
        assert [receipt["state"] for receipt in gateway.receipts(staff)] == ["failed"]
    else:
        assert client.protocol == "mcp" and answer.truncated
    assert client.query("SELECT count(*) FROM orders").rows == [[4]]


def test_the_receipt_is_that_of_rest(name, connect, gateway):
    sql = "SELECT name, email, subject FROM views.customer_tickets WHERE id = 1"
    user = gateway.user("analysts", region="north")
    Rest(user).query(sql)
    client = connect(name, user)
    client.query(sql)

    receipt, over_rest = gateway.receipts(user)
    assert (receipt["user"], receipt["sql"]) == (user.name, sql)
    assert (receipt["state"], receipt["rows"]) == ("succeeded", 1)
    assert sorted(receipt["datasets"]) == ["crm.main.tickets", "shop.public.customers"]
    applied = {policy["name"] for policy in receipt["policies"]}
    assert applied == {"read-shop", "read-crm", "no-code", "mask-email", "own-region"}
    for field in ("signed_in_by", "datasets", "views", "columns", "policies"):
        assert receipt[field] == over_rest[field], field
    assert (receipt["protocol"], over_rest["protocol"]) == (client.protocol, "rest")


def test_each_run_and_each_refusal_leaves_one_receipt(name, connect, gateway, staff):
    client = connect(name, staff)
    run = client.prepare("SELECT id FROM orders WHERE id > $1")
    run(10)
    run(12)
    with pytest.raises(Failure):
        client.query("SELECT * FROM nowhere")
    refused, second, first = gateway.receipts(staff)
    assert (refused["state"], refused["sql"]) == ("failed", "SELECT * FROM nowhere")
    assert (first["params"], first["rows"]) == ([10], 3)
    assert (second["params"], second["rows"]) == ([12], 1)


def test_a_revoked_token(name, connect, gateway, staff):
    client = connect(name, staff)
    run = client.prepare(CHANGING)
    assert run(2).rows == [[1, "Ada"]]
    gateway.revoke(staff)
    with pytest.raises(Failure):
        run(2)
    with pytest.raises(Failure):
        client.query("SELECT 1")
    with pytest.raises(Failure):
        connect(name, staff).query("SELECT 1")
    assert len(gateway.receipts(staff)) == 1


@pytest.mark.parametrize("case", CHANGES)
def test_a_policy_changed_between_prepare_and_execute(name, connect, gateway, staff, case):
    policy, outcome = CHANGES[case]
    client = connect(name, staff)
    used = client.prepare(CHANGING)
    assert used(3).rows == [[1, "Ada"], [2, "Bo"]]
    unused = client.prepare(CHANGING)
    gateway.restrict(staff, dataset="shop.customers", **policy)
    for run in (used, unused):
        if isinstance(outcome, str):
            with pytest.raises(Failure, match=outcome):
                run(3)
        else:
            assert run(3).rows == outcome


def test_a_policy_that_changes_a_prepared_result_s_type(name, connect, gateway, staff):
    run = connect(name, staff).prepare(CHANGING.replace("id <", "name <"))
    assert run("B").rows == [[1, "Ada"]]
    gateway.restrict(staff, "mask", "shop.customers", columns=["id"], mask="hash")
    try:
        [[masked, _]] = run("B").rows
    except Failure as failure:
        # The Flight SQL JDBC driver reads each result by the types that it was first told.
        assert failure.code == "0A000" or name == "flight-jdbc", failure
    else:
        assert [[masked]] == Rest(staff).query("SELECT id FROM customers WHERE name < 'B'").rows
