"""Putting the fleet's projects, policies and files into a gateway."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import race
import vsso
from client import Client
from fleet import DENIED_TAG, OPEN_PROJECTS, OPEN_TAG, OPEN_TYPE, PROJECTS, TAGS
from report import BenchError

GROUP = "engineers"
POLL_SECONDS = 0.1
# A slow search is repeated less often, or it would take a core from the work that it watches.
PAUSE_FACTOR = 5
STALL_SECONDS = 180


def build(admin: Client, root: Path) -> Client:
    """Make all but the files in a gateway that may read the folder, and give the user's client."""
    admin.post(f"/v1/import?name={vsso.NAME}", "text/turtle", vsso.turtle())
    for name in PROJECTS:
        (root / name).mkdir()
        admin.call("POST", "/v1/stores", {"name": name}, 201)
        admin.call("PATCH", f"/v1/stores/{name}", {"vocabularies": [vsso.NAME]})
        source = {"name": name, "url": (root / name).as_uri(), "store": name}
        admin.call("POST", "/v1/sources", source, 201)
    user = admin.call("POST", "/v1/users", {"name": "engineer", "groups": [GROUP]}, 201)
    rules = [
        *(("allow", {"store": name}) for name in OPEN_PROJECTS),
        ("allow", {"tag": OPEN_TAG}),
        ("allow", {"content_type": OPEN_TYPE}),
        ("deny", {"tag": DENIED_TAG}),
    ]
    policies = [
        {"name": f"fleet{n}", "effect": effect, "to": [GROUP], "on": on}
        for n, (effect, on) in enumerate(rules)
    ]
    tags = [{"name": tag} for tag in TAGS]
    admin.call("POST", "/v1/apply", {"name": "fleet", "tags": tags, "policies": policies})
    return replace(admin, token=user["token"])


def load(admin: Client, manifest: Path, files: int) -> float:
    """The seconds from sending a manifest until a search counts all of its files."""
    expected = total(admin) + files
    # Otherwise the manifest's dirty pages would be written out during the load.
    os.sync()
    start = time.perf_counter()
    answer = admin.post("/v1/manifest", "text/csv", manifest)
    if (answer["rows"], answer["refused"]) != (files, 0):
        raise BenchError(f"a manifest of {files} good rows is answered with {answer!s:.1000}")
    await_total(admin, expected)
    return time.perf_counter() - start


def total(client: Client) -> int:
    """How many datasets a search finds."""
    return int(client.call("GET", "/v1/datasets?limit=1")["total"])


def await_total(admin: Client, expected: int, check: Callable[[], None] = lambda: None) -> None:
    """Wait for as long as the total keeps changing. `check` may end the wait by raising."""
    last, changed = None, time.monotonic()
    while True:
        found, elapsed = race.timed(lambda: total(admin))
        if found == expected:
            return
        check()
        if found != last:
            last, changed = found, time.monotonic()
        if found > expected or time.monotonic() - changed > STALL_SECONDS:
            raise BenchError(f"a search counts {found:,} datasets, not {expected:,}")
        time.sleep(max(POLL_SECONDS, PAUSE_FACTOR * elapsed))
