"""Ways to read a gateway that several tests share."""

import json
import tempfile
import urllib.parse
from pathlib import Path

from gateway import Gateway


def openapi():
    """The document, from a gateway that is started only to give it."""
    with tempfile.TemporaryDirectory(prefix="vlake-") as home, Gateway(Path(home)) as gateway:
        return gateway.admin.call("GET /openapi.json")


def items(user, path, **query):
    """Every page of a list."""
    found = []
    while True:
        page = user.call(f"GET {path}?{urllib.parse.urlencode({'limit': 1000} | query)}")
        found += page["items"]
        if page["next"] is None:
            return found
        query["cursor"] = page["next"]


def rows(user, sql):
    return [tuple(row) for row in user.call("POST /v1/query", {"sql": sql})["rows"]]


def select(user, sparql):
    """The solutions of a query on the catalog, as tuples of text."""
    route = f"GET /sparql?{urllib.parse.urlencode({'query': sparql})}"
    with user.open(route, accept="application/sparql-results+json") as answer:
        results = json.load(answer)
    names = results["head"]["vars"]
    return [tuple(row[name]["value"] for name in names) for row in results["results"]["bindings"]]


def assert_alive(gateway):
    """The process runs, and none of its threads has panicked."""
    log = gateway.log()
    assert gateway.process.poll() is None, f"the gateway exited: {log[-4000:]}"
    assert "panicked" not in log, log[max(log.find("panicked") - 200, 0) :][:4000]
