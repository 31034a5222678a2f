"""Fixtures. Those of a session are shared, so a test that changes rights takes a user of its own."""

import os
import subprocess
from contextlib import ExitStack

import pytest

import drivers
import lake
from drivers.jvm import Jvm
from gateway import PATIENCE, Gateway
from source import Source


def pytest_collection_modifyitems(config, items):
    if os.environ.get("VLAKE_FULL") != "1":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def source():
    """The PostgreSQL database behind the source `shop`."""
    with Source() as source:
        lake.seed(source)
        yield source


@pytest.fixture(scope="session")
def start_gateway(source, tmp_path_factory):
    """Starts a gateway with the lake and the given flags. It runs until the session ends."""
    with ExitStack() as gateways:

        def start(*flags, tls=False):
            home = tmp_path_factory.mktemp("gateway")
            gateway = gateways.enter_context(Gateway(home, *flags, tls=tls))
            lake.register(gateway, source)
            return gateway

        yield start


@pytest.fixture(scope="session")
def gateway(start_gateway):
    return start_gateway()


@pytest.fixture(scope="session")
def admin(gateway):
    return gateway.admin


@pytest.fixture(scope="session")
def ana(gateway):
    """An analyst of the region `north`. lake.py tells what is kept from her."""
    return gateway.user("analysts", name="ana", region="north")


@pytest.fixture
def staff(gateway):
    """A new user who may read everything."""
    return gateway.user("staff")


@pytest.fixture
def watched(source):
    """The source, for a test that watches its connections. What the test leaves busy is ended."""
    source.await_idle()
    yield source
    source.end_busy()


@pytest.fixture(scope="session")
def jvm():
    with Jvm() as jvm:
        yield jvm


@pytest.fixture
def connect(request):
    """Signs a user in with the client of a name in `drivers.CLIENTS`, until the test ends."""
    with ExitStack() as stack:

        def connect(name, user):
            extra = [request.getfixturevalue("jvm")] if "jdbc" in name else []
            return stack.enter_context(drivers.load(name)(user, *extra))

        yield connect


@pytest.fixture(scope="session")
def psql():
    """Runs commands in the real psql. Gives their output, or with `fails` the complaint."""

    def run(url, *commands, flags=(), fails=False):
        command = [os.environ["VLAKE_PSQL"], "--no-psqlrc", "--no-password", *flags, url]
        command += ["--set=ON_ERROR_STOP=1", *(f"--command={each}" for each in commands)]
        env = {"HOME": "/nonexistent", "LC_ALL": "C.UTF-8", "PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(
            command, check=False, env=env, capture_output=True, text=True, timeout=PATIENCE
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    return run
