"""A client that stalls or vanishes frees its source connections."""

import dataclasses
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

import reader
from drivers import Failure
from gateway import PATIENCE, eventually

ENDLESS = "SELECT * FROM trials.endless"
SLOW = "SELECT * FROM trials.slow"
STREAMING = ["rest", "psycopg-binary", "adbc"]


@pytest.fixture(scope="module")
def impatient(start_gateway):
    return start_gateway("--client-timeout", "2s")


@pytest.fixture
def start_reader():
    processes = []

    def start(name, user, sql):
        process = subprocess.Popen(
            [sys.executable, reader.__file__, name, sql], stdin=subprocess.PIPE, text=True
        )
        processes.append(process)
        with process.stdin:
            json.dump(dataclasses.asdict(user), process.stdin)
        return process

    yield start
    for process in processes:
        kill(process)


def kill(process):
    """Kills the client, and first its `vlake mcp`, which would otherwise get to say goodbye."""
    if process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in children.read_text().split():
                    os.kill(int(child), signal.SIGKILL)
        process.kill()
    process.wait()


def assert_ended(gateway, user, source):
    source.await_idle()
    [receipt] = gateway.receipts(user)
    assert receipt["state"] in ("failed", "cancelled")


@pytest.mark.parametrize("name", STREAMING)
def test_a_client_that_stalls(name, impatient, watched, start_reader):
    user = impatient.user("staff")
    process = start_reader(name, user, ENDLESS)
    watched.await_sending()
    process.send_signal(signal.SIGSTOP)
    assert_ended(impatient, user, watched)
    process.send_signal(signal.SIGCONT)
    assert process.wait(PATIENCE) == reader.FAILED


@pytest.mark.parametrize("name", STREAMING)
def test_a_client_that_is_killed_as_it_reads(name, gateway, staff, watched, start_reader):
    process = start_reader(name, staff, ENDLESS)
    watched.await_sending()
    kill(process)
    assert_ended(gateway, staff, watched)


@pytest.mark.parametrize("name", [*STREAMING, "mcp-http", "mcp-stdio"])
def test_a_client_that_is_killed_as_it_waits(name, gateway, staff, watched, start_reader):
    process = start_reader(name, staff, SLOW)
    watched.await_sleeping()
    kill(process)
    assert_ended(gateway, staff, watched)


def test_a_cursor_that_is_left_open(impatient, watched):
    user = impatient.user("staff")
    with psycopg.connect(user.pg_url()) as connection, connection.cursor("left") as cursor:
        cursor.execute(ENDLESS)
        assert cursor.fetchone()[0] == 1
        assert_ended(impatient, user, watched)
        with pytest.raises(psycopg.Error):
            cursor.fetchall()
        connection.close()


def test_a_portal_that_is_left_open(impatient, watched, connect):
    user = impatient.user("staff")
    connection = connect("pg-jdbc-text", user).connection
    connection.setAutoCommit(False)
    statement = connection.createStatement()
    statement.setFetchSize(1000)
    results = statement.executeQuery(ENDLESS)
    assert_ended(impatient, user, watched)
    with pytest.raises(Failure):
        results.read()


def test_a_slow_source_is_not_a_stalled_client(impatient, watched, start_reader):
    """The stalled client starts last, so its end shows that the others outlived the time-out."""
    waiting = impatient.user("staff")
    for name in STREAMING:
        start_reader(name, waiting, SLOW)
    eventually("all three wait", lambda: watched.busy() == len(STREAMING))

    stalled = impatient.user("staff")
    with stalled.open("POST /v1/query", {"sql": ENDLESS, "source": "shop"}):
        impatient.receipts(stalled)
    receipts = waiting.call("GET /v1/queries")["items"]
    assert [receipt["state"] for receipt in receipts] == ["running"] * len(STREAMING)
