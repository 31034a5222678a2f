"""On a full disk, changes are refused and reads go on. Room alone mends it, and nothing is damaged.

The disk is a small tmpfs, in namespaces that only the gateway enters.
"""

import errno
import itertools
import json
import subprocess
import urllib.error
from contextlib import contextmanager
from pathlib import Path

import pytest

from api import assert_alive, items, rows, select
from gateway import Gateway, eventually

MIB = 1 << 20
SQL = "SELECT count(*) FROM files.prices"


class Disk:
    def __init__(self, folder):
        self._filler = folder / "filler"

    def fill(self, leaving):
        with open(self._filler, "ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(MIB))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            file.truncate(file.tell() - leaving)

    def clear(self):
        self._filler.unlink()


@contextmanager
def mounted(folder):
    """Gives the id of a process that has a tmpfs on the folder."""
    folder.mkdir()
    script = 'mount -t tmpfs -o size=256m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "this needs `unshare -rm` to be allowed to mount a tmpfs"
        yield holder.pid


@pytest.fixture
def lake(tmp_path):
    with mounted(tmp_path / "disk") as holder:
        enter = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]
        enter += ["env", f"--chdir={tmp_path}"]
        with Gateway(tmp_path, data="disk/data", wrapper=enter) as gateway:
            (gateway.files / "prices.csv").write_text("id,price\n1,10\n2,20\n")
            source = {"name": "files", "url": f"file://{gateway.files}", "role": "output"}
            gateway.admin.call("POST /v1/sources", source)
            gateway.admin.call("PUT /v1/tags/kept", {})
            yield gateway, Disk(Path(f"/proc/{holder}/root{tmp_path}/disk"))


def outcome(user, route, body=None):
    """None for a success, and otherwise the status and the code."""
    try:
        with user.open(route, body) as answer:
            answer.read()
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)["code"]
    return None


FULL = (507, "disk_full")


def changes(gateway):
    """One of each kind. The harvest would find a new table."""
    (gateway.files / "later.csv").write_text("id,name\n1,one\n")
    (gateway.files / "_other").mkdir(exist_ok=True)
    policy = {"effect": "allow", "to": ["staff"], "on": {"store": "default"}}
    report = {"job": "job", "run": "run", "time": "2025-01-01", "outputs": ["tape://archive/one"]}
    return {
        "PUT /v1/policies/staff": policy,
        "DELETE /v1/tags/kept": None,
        "POST /v1/users": {"name": "ana"},
        "POST /v1/users/admin/tokens": {},
        "PATCH /v1/datasets/files.prices": {"description": "tariff"},
        "POST /v1/sources": {"name": "other", "url": f"file://{gateway.files}/_other"},
        "POST /v1/sources/files/harvest": None,
        "POST /v1/events": report,
        "POST /v1/apply": {"name": "lake", "stores": [{"name": "sales"}]},
        "POST /v1/writes": {"sql": "SELECT id FROM files.prices", "into": "files.copy"},
    }


def holdings(admin):
    def names(path, key="name", **query):
        return sorted(item[key] for item in items(admin, path, **query))

    return {
        "policies": names("/v1/policies"),
        "has the tag": "kept" in names("/v1/tags"),
        "users": names("/v1/users"),
        "tokens": len(names("/v1/users/admin/tokens", "id")),
        "stores": names("/v1/stores"),
        "sources": names("/v1/sources"),
        "tables": names("/v1/datasets", source="files"),
        "described": names("/v1/datasets", q="tariff"),
        "graph": len(select(admin, "SELECT ?dataset { ?dataset a dcat:Dataset }")),
        "runs": names("/v1/activities", "run", job="job"),
        "recorded": names("/v1/changes", kind="policy"),
    }


BEFORE = {
    "policies": [],
    "has the tag": True,
    "users": ["admin"],
    "tokens": 1,
    "stores": ["default"],
    "sources": ["files"],
    "tables": ["files.public.prices"],
    "described": [],
    "graph": 1,
    "runs": [],
    "recorded": [],
}
AFTER = {
    "policies": ["staff"],
    "has the tag": False,
    "users": ["admin", "ana"],
    "tokens": 2,
    "stores": ["default", "sales"],
    "sources": ["external", "files", "other"],
    "tables": ["files.public.copy", "files.public.later", "files.public.prices"],
    "described": ["files.public.prices"],
    "graph": 4,
    "runs": ["run"],
    "recorded": ["staff"],
}


def assert_mends(gateway):
    """Once there is room, each change is made, and is there after a kill."""
    admin = gateway.admin
    eventually("a change is taken", lambda: not outcome(admin, "PUT /v1/tags/room", {}))
    for route, body in changes(gateway).items():
        admin.call(route, body)
    eventually("the write ends", lambda: not items(admin, "/v1/task-runs", state="running"))
    assert holdings(admin) == AFTER
    assert_alive(gateway)
    gateway.stop()
    gateway.start()
    assert holdings(gateway.admin) == AFTER
    assert rows(gateway.admin, SQL) == [(2,)]
    assert_alive(gateway)


@pytest.mark.parametrize("room", [16 * MIB, 0], ids=["nearly full", "full"])
def test_changes_are_refused_until_there_is_room(lake, room):
    gateway, disk = lake
    assert holdings(gateway.admin) == BEFORE
    disk.fill(leaving=room)
    refusals = {
        route: outcome(gateway.admin, route, body) for route, body in changes(gateway).items()
    }
    assert refusals == dict.fromkeys(refusals, FULL)
    assert holdings(gateway.admin) == BEFORE
    assert not (gateway.files / "copy.parquet").exists()
    assert outcome(gateway.admin, "GET /healthz") is None
    if room:
        assert rows(gateway.admin, SQL) == [(2,)]
    disk.clear()
    assert_mends(gateway)


def test_a_search_is_refused_if_its_index_cannot_catch_up(lake):
    gateway, disk = lake
    disk.fill(leaving=0)
    if refusal := outcome(gateway.admin, "GET /v1/datasets?source=files"):
        assert refusal == FULL
    else:
        assert holdings(gateway.admin) == BEFORE
    disk.clear()
    assert_mends(gateway)


def test_a_query_is_refused_if_its_receipt_cannot_be_written(lake):
    gateway, disk = lake
    disk.fill(leaving=0)
    answered = []
    # The log's last page has room for a few more.
    for number in itertools.count():
        assert number < 100, "no query is refused"
        if refusal := outcome(gateway.admin, "POST /v1/query", {"sql": f"{SQL} -- {number}"}):
            break
        answered.append(f"{SQL} -- {number}")
    assert refusal == FULL
    disk.clear()
    assert rows(gateway.admin, f"{SQL} -- room") == [(2,)]
    assert_mends(gateway)
    receipts = {receipt["sql"]: receipt["state"] for receipt in items(gateway.admin, "/v1/queries")}
    assert receipts.keys() >= set(answered)
    assert receipts[f"{SQL} -- room"] == "succeeded"


def test_a_start_on_a_full_disk_damages_nothing(lake):
    """It may serve, or refuse to start and say why."""
    gateway, disk = lake
    gateway.stop()
    disk.fill(leaving=0)
    try:
        gateway.start()
    except AssertionError:
        assert gateway.process.returncode > 0 and "panicked" not in gateway.log()
        assert any(words in gateway.log() for words in ("space", "full")), gateway.log()
    else:
        assert holdings(gateway.admin) == BEFORE
    gateway.stop()
    disk.clear()
    gateway.start()
    assert holdings(gateway.admin) == BEFORE
    assert_mends(gateway)
