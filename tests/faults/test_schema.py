"""No request that Schemathesis makes from the OpenAPI document gets a server error."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

import steering
from api import assert_alive, items, openapi
from gateway import PATIENCE, Gateway, User
from sizes import FULL, SEED, seeded
from source import Source

EXAMPLES = 100 if FULL else 6
"""For each operation, of valid requests and again of invalid ones."""

# The tests are listed before their gateway runs. The fixture sees that it serves the same.
DOCUMENT = openapi()
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
# Otherwise most invalid requests are so for their token, and reach no route.
SCHEMA.config.generation.update(with_security_parameters=False)
OPERATIONS = sorted(
    (operation.ok() for operation in SCHEMA.get_all_operations()),
    key=lambda operation: operation.method == "delete",
)

TABLES = ["shop.orders", "crm.tickets", "files.prices", "out.copy"]
TIMES = ["2025-01-01", "2025-03-04T08:00:00Z", "9999-12-31", "0000-01-01"]
SPANS = ["1h", "7d", "0s", "999999999999d"]
SPARQL = ["SELECT * { ?s ?p ?o } LIMIT 3", "ASK {}"]
KNOWN = {
    **dict.fromkeys(["dataset", "datasets", "from", "renamed_from"], TABLES),
    **dict.fromkeys(["tag", "tags", "broader", "concept"], ("personal",)),
    **dict.fromkeys(["column", "columns"], ("id", "note")),
    **dict.fromkeys(["user", "as_user"], ("ana",)),
    **dict.fromkeys(["at", "valid_from", "valid_until", "expires_at"], TIMES),
    **dict.fromkeys(["recorded_from", "recorded_until"], TIMES),
    **dict.fromkeys(["since", "until"], TIMES + SPANS),
    **dict.fromkeys(["every", "expires_in"], SPANS),
    "name": ["one", "two", "three"],
    "to": ["staff", "user/ana", "shop.orders"],
    "source": ["shop", "crm", "files", "out"],
    "store": ["default"],
    "role": ["input", "output"],
    "into": ["out.copy", "out.other", "out"],
    "format": ["parquet", "csv"],
    "sql": ["SELECT * FROM shop.orders", "SELECT $1 AS one FROM crm.tickets"],
    "query": SPARQL,
    "sparql": SPARQL,
    "effect": ["allow", "deny", "filter", "mask"],
    "actions": ["display", "read", "modify", "delete", "govern"],
    "rows": ["id > 1"],
    "mask": ["null", "hash", "last4"],
    "type": ["table", "text", "integer"],
    "template": ["one"],
    "cron": ["30 2 * * MON"],
    "time_zone": ["Europe/Berlin"],
    "direction": ["up", "down"],
    "activity": ["job/run"],
}


@dataclass
class Lake:
    gateway: Gateway
    steward: User
    urls: list[str]
    statuses: Counter = field(default_factory=Counter)

    def in_path(self, path):
        """The names and ids that a route's path may have."""
        collection = path.partition("/{")[0]
        known = {"name": ["one", "two"], "dataset": TABLES, "activity": ["job/run"]}
        if "{name}" in path or path.startswith(collection + "/{id}"):
            listed = self.gateway.admin.call(f"GET {collection}?limit=5")["items"]
            known["name"] += [item["name"] for item in listed if "name" in item]
            known["id"] = [item["id"] for item in listed if "id" in item] or ["none"]
        return known


def furnish(gateway, database):
    """Gives the URLs of its sources."""
    table = "(id integer PRIMARY KEY, note text)"
    database.connection.execute(f"CREATE TABLE orders {table}; INSERT INTO orders VALUES (1, 'a')")
    with closing(sqlite3.connect(gateway.files / "crm.db")) as crm:
        crm.executescript(f"CREATE TABLE tickets {table}; INSERT INTO tickets VALUES (1, 'b')")
    for folder, name in (("in", "prices"), ("out", "copy")):
        (gateway.files / folder).mkdir()
        (gateway.files / folder / f"{name}.csv").write_text("id,note\n1,c\n")
    sources = [
        {"name": "shop", "url": database.url},
        {"name": "crm", "url": f"sqlite://{gateway.files}/crm.db"},
        {"name": "files", "url": f"file://{gateway.files}/in"},
        {"name": "out", "url": f"file://{gateway.files}/out", "role": "output"},
    ]
    rights = {"effect": "allow", "to": ["staff"], "actions": ["read", "modify", "govern"]}
    orders = "SELECT * FROM shop.orders"
    ends = [{"dataset": name, "columns": ["id"]} for name in TABLES[:2]]
    report = {"job": "job", "run": "run", "time": TIMES[0], "inputs": ["shop.orders"]}
    for route, body in [
        *(("POST /v1/sources", source) for source in sources),
        ("POST /v1/users", {"name": "ana", "groups": ["staff"]}),
        ("PUT /v1/policies/staff", rights | {"on": {"store": "default"}}),
        ("PUT /v1/tags/personal", {}),
        ("PUT /v1/views/one", {"sql": orders}),
        ("PUT /v1/templates/one", {"sql": orders}),
        ("PUT /v1/tasks/one", {"template": "one", "into": "out.made"}),
        ("POST /v1/relationships", {"from": ends[1], "to": ends[0]}),
        ("POST /v1/events", [report | {"outputs": ["files.prices"]}, {"job": "a dead letter"}]),
        ("POST /v1/tasks/one/run", {}),
    ]:
        gateway.admin.call(route, body)
    return [source["url"] for source in sources]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    with Source() as database, Gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        assert gateway.admin.call("GET /openapi.json") == DOCUMENT
        urls = furnish(gateway, database)
        yield Lake(gateway, gateway.user("staff", name="steward"), urls)


def sparing(value):
    """No request names the two users whose tokens the test needs."""
    if isinstance(value, dict):
        return {key: sparing(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(sparing, value))
    return "ana" if isinstance(value, str) and value.lower() in ("admin", "steward") else value


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_server_error(lake, operation):
    definition = DOCUMENT["paths"][operation.path][operation.method]
    names = steering.fields(DOCUMENT, [definition.get("parameters"), definition.get("requestBody")])
    unpinned = set(filter(steering.PLACES.search, names)) - steering.PINNED
    assert not unpinned, f"steering.py must say what {unpinned} may be, before this is run"
    in_path = lake.in_path(operation.path)

    def send(case, number):
        random = seeded(f"{operation.label} {number} {case.query!r} {case.body!r}")

        def steered(value, known):
            return sparing(
                steering.pinned(steering.familiar(value, known, random), lake.urls, random)
            )

        body = steering.named_settings(case.body) if "url" in names else case.body
        if (
            "url" in names
            and isinstance(body, dict)
            and "sources" not in body
            and random.random() < 0.5
        ):
            body = {"url": "", "name": ""} | body
        case = case.derive(query=steered(case.query, KNOWN))
        case.path_parameters = steered(case.path_parameters, in_path)
        case.body = steered(body, KNOWN)
        user = lake.steward if random.random() < 0.2 else lake.gateway.admin
        response = case.call(
            user.url,
            session,
            {"Authorization": f"Bearer {user.token}"},
            timeout=PATIENCE,
            allow_redirects=False,
        )
        lake.statuses[response.status_code] += 1
        case.validate_response(response, checks=[not_a_server_error])

    modes = [GenerationMode.POSITIVE]
    # Any text is valid in a path, or as a body that is not JSON.
    places = {parameter["in"] for parameter in definition.get("parameters", [])}
    if "query" in places or "application/json" in definition.get("requestBody", {}).get(
        "content", {}
    ):
        modes.append(GenerationMode.NEGATIVE)
    with requests.Session() as session:
        session.trust_env = False
        for mode in modes:
            explore(operation.as_strategy(mode), send)
    assert_alive(lake.gateway)
    assert lake.gateway.admin.call("GET /v1/me") and lake.steward.call("GET /v1/me")


def explore(cases, send):
    # The lake changes as it goes, so a failure is given as it was found and is not shrunk.
    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(cases, strategies.integers(0, EXAMPLES))
    def run(case, number):
        send(case, number)

    run()


def test_no_work_that_was_started_has_had_a_fault(lake, report):
    """A run or a streamed answer fails after its status was sent."""
    report(f"{len(OPERATIONS)} operations, answers: {dict(sorted(lake.statuses.items()))}")
    assert lake.statuses[401] * 20 <= lake.statuses.total(), "the requests are not signed in"
    for path in ("/v1/queries", "/v1/task-runs"):
        failed = items(lake.gateway.admin, path, state="failed")
        assert not [each for each in failed if each["error"]["code"] == "internal"]
    assert_alive(lake.gateway)


def test_a_request_can_name_only_the_tests_own_sources():
    source = {"url": "theirs", "user": "x://y", "options": {"password_file": "a", "endpoint": "b"}}
    body = steering.named_settings({"sources": [source, ["name", "theirs"], {"url": ["theirs"]}]})
    first, *others = steering.pinned(body, ["ours"], seeded("pinning"))["sources"]
    assert (first["url"], first["user"], others) == ("ours", "x_y", [[], {"url": "ours"}])
    assert first["options"].keys() <= set(steering.OPTIONS)
