"""MCP's tools, with the official SDK's client."""

import dataclasses
import urllib.error

import pytest

from drivers import Failure, load


@pytest.fixture(scope="module", params=["mcp-http", "mcp-stdio"])
def name(request):
    return request.param


@pytest.fixture(scope="module", params=["auto", "legacy"])
def assistant(name, ana, request):
    with load(name)(ana, mode=request.param) as assistant:
        yield assistant


def found(assistant, **conditions):
    return [
        dataset["name"] for dataset in assistant.call("search_datasets", **conditions)["datasets"]
    ]


def test_the_tools_say_what_they_take(assistant):
    tools = assistant.tools()
    assert {name: set(tool.input_schema["properties"]) for name, tool in tools.items()} == {
        "search_datasets": {"query", "tag", "source", "limit"},
        "describe_dataset": {"name"},
        "join_datasets": {"from", "to"},
        "query": {"sql", "params", "source", "max_rows"},
    }
    assert all(tool.description for tool in tools.values())


def test_search(assistant):
    [dataset] = assistant.call("search_datasets", query="coffee")["datasets"]
    assert (dataset["name"], dataset["type"]) == ("shop.public.customers", "table")
    assert (dataset["description"], dataset["tags"]) == ("Everyone who buys coffee", ["core"])
    assert found(assistant, tag="core") == ["shop.public.customers"]
    assert found(assistant, source="crm") == ["crm.main.tickets"]


def test_search_counts_what_its_limit_leaves_out(assistant):
    page = assistant.call("search_datasets", source="shop", limit=2)
    assert len(page["datasets"]) == 2
    assert page["total"] == len(found(assistant, source="shop", limit=100)) > 2


def test_search_finds_nothing_hidden(assistant, name, connect, admin):
    assert "shop.public.secret_audits" in found(connect(name, admin), query="secret")
    assert assistant.call("search_datasets", query="secret") == {"datasets": [], "total": 0}
    assert "secret" not in repr(assistant.call("search_datasets", limit=100))


def test_a_description(assistant):
    dataset = assistant.call("describe_dataset", name="shop.customers")
    assert (dataset["description"], dataset["tags"]) == ("Everyone who buys coffee", ["core"])
    assert dataset["primary_key"] == ["id"]
    fields = ("name", "type", "nullable", "tags", "masked")
    assert [tuple(column[field] for field in fields) for column in dataset["columns"]] == [
        ("id", "integer", False, [], False),
        ("name", "text", False, [], False),
        ("email", "text", True, ["personal"], True),
        ("region", "text", True, [], False),
    ]
    assert dataset["columns"][1]["description"] == "As on the café's sign"
    assert "secret" not in repr(dataset)


@pytest.mark.parametrize(
    ("table", "counts"),
    [
        ("shop.public.customers", {"shop.public.orders": 3}),
        ("shop.public.orders", {"shop.public.customers": 3, "shop.public.order_items": 3}),
        ("shop.sales.returns", {"shop.public.order_items": 1}),
        ("shop.public.cards", {}),
    ],
)
def test_join_paths_are_visible_and_run(assistant, table, counts):
    joins = assistant.call("describe_dataset", name=table)["joins"]
    assert sorted(join["dataset"] for join in joins) == sorted(counts)
    for join in joins:
        sql = f"SELECT count(*) FROM {table} JOIN {join['dataset']} ON {join['on']}"
        assert assistant.call("query", sql=sql)["rows"] == [[counts[join["dataset"]]]]


def test_two_datasets_are_joined_through_a_third(assistant):
    ends = {"from": "shop.customers", "to": 'shop."public"."order_items"'}
    path = assistant.call("join_datasets", **ends)
    assert "shop.public.orders" in path["sql"]
    # The third item is of a customer whom the user's row filter hides.
    assert len(assistant.call("query", sql=path["sql"])["rows"]) == 2


def test_a_key_with_a_denied_column_is_left_out(assistant):
    assert not assistant.call("describe_dataset", name="shop.cards")["primary_key"]


def test_a_gateway_view_is_described(assistant):
    view = assistant.call("describe_dataset", name="views.customer_tickets")
    assert view["description"] == "Tickets with their customers"
    assert [column["name"] for column in view["columns"]] == ["id", "name", "email", "subject"]


def test_a_hidden_dataset_is_as_one_that_does_not_exist(assistant):
    def complaint(table):
        with pytest.raises(Failure) as failure:
            assistant.call("describe_dataset", name=f"shop.{table}")
        assert failure.value.code == "tool"
        return str(failure.value).replace(table, "")

    assert complaint("secret_audits") == complaint("sacred_audios")


@pytest.mark.parametrize(
    ("rows", "bound", "count", "truncated"),
    [(100, {}, 100, False), (101, {}, 100, True), (5, {"max_rows": 4}, 4, True)],
)
def test_a_query_is_bounded(assistant, rows, bound, count, truncated):
    answer = assistant.call("query", sql=f"SELECT * FROM generate_series(1, {rows})", **bound)
    assert (len(answer["rows"]), answer["truncated"]) == (count, truncated)


def test_the_bound_has_a_limit(assistant):
    try:
        answer = assistant.call("query", sql="SELECT * FROM shop.trials.numbers", max_rows=1001)
    except Failure as failure:
        assert "1000" in str(failure).replace(",", "")
    else:
        assert (len(answer["rows"]), answer["truncated"]) == (1000, True)


def test_a_cut_answer_frees_the_source_and_names_its_receipt(assistant, ana, gateway, watched):
    answer = assistant.call("query", sql="SELECT n FROM shop.trials.endless", max_rows=2)
    assert answer["columns"] == [{"name": "n", "type": "bigint"}]
    assert (answer["rows"], answer["truncated"]) == ([[1], [2]], True)
    watched.await_idle()
    receipt = gateway.receipts(ana)[0]
    assert (receipt["id"], receipt["state"]) == (answer["query_id"], "succeeded")


@pytest.mark.parametrize(
    ("tool", "arguments"), [("drop_table", {}), ("query", {}), ("query", {"sql": 1})]
)
def test_a_wrong_call_leaves_the_session_usable(assistant, tool, arguments):
    with pytest.raises(Failure):
        assistant.call(tool, **arguments)
    assert assistant.query("SELECT count(*) FROM orders").rows == [[4]]


def test_the_route_needs_a_token(ana):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    with pytest.raises(urllib.error.HTTPError) as refusal:
        dataclasses.replace(ana, token="wrong").open(
            "POST /mcp", message, "application/json, text/event-stream"
        )
    assert refusal.value.code == 401


def test_a_dataset_is_described_by_its_name_in_sql_too(assistant):
    dataset = assistant.call("describe_dataset", name='shop."public"."customers"')
    assert dataset["name"] == "shop.public.customers"
