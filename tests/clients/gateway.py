"""A `vlake serve` process that listens on every protocol, and its users."""

import itertools
import json
import os
import re
import ssl
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 60
"""Seconds to wait for what should come at once. It only bounds a test that fails."""


def eventually(what, check):
    """Repeats the check until it gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (outcome := check()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return outcome


def lab_tls(name):
    return str(Path(os.environ["VLAKE_LAB_TLS"], name))


@dataclass(frozen=True)
class User:
    """All that a client needs to sign in. With `ca`, the listeners speak TLS."""

    name: str
    token: str
    host: str
    rest_port: int
    pg_port: int
    flight_port: int
    ca: str | None

    @property
    def url(self):
        return f"{'https' if self.ca else 'http'}://{self.host}:{self.rest_port}"

    @property
    def flight_url(self):
        return f"{'grpc+tls' if self.ca else 'grpc'}://{self.host}:{self.flight_port}"

    def pg_url(self, database="shop", scheme="postgresql"):
        tls = {"sslmode": "verify-full", "sslrootcert": self.ca} if self.ca else {}
        login = f"{self.name}:{urllib.parse.quote(self.token, safe='')}"
        address = f"{scheme}://{login}@{self.host}:{self.pg_port}/{database}"
        return f"{address}?{urllib.parse.urlencode(tls)}" if tls else address

    @property
    def env(self):
        """The variables that the `vlake` command reads."""
        trust = {"VLAKE_CA": self.ca} if self.ca else {}
        return {"VLAKE_URL": self.url, "VLAKE_TOKEN": self.token, **trust}

    def open(self, route, body=None, accept="application/json"):
        """Sends a request such as `GET /v1/stores`, and returns the answer unread."""
        method, path = route.split(" ")
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": accept,
        }
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        context = ssl.create_default_context(cafile=self.ca) if self.ca else None
        return urllib.request.urlopen(request, timeout=2 * PATIENCE, context=context)

    def call(self, route, body=None):
        try:
            with self.open(route, body) as answer:
                return json.loads(answer.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{route}: {error.read().decode()}") from None


class Gateway:
    """It keeps its data, its log and the files that it may read under `home`.

    `wrapper` is a command that becomes the gateway, as `nsenter` does.
    """

    def __init__(self, home, *flags, tls=False, data="data", wrapper=()):
        self.home = home
        self.files = home / "files"
        self.files.mkdir()
        self._numbers = itertools.count(1)
        self._tls = tls
        self._data = data
        command = [os.environ["VLAKE_BIN"], "serve", "--data-dir", data, "--allow-files", "files"]
        command.append("--no-find-joins")
        for listener in ("--listen", "--pg-listen", "--flight-listen"):
            command += [listener, "127.0.0.1:0"]
        if tls:
            command += ["--tls-cert", lab_tls("server.pem"), "--tls-key", lab_tls("server.key")]
        self._command = [*wrapper, *command, *flags]
        self.start()

    def launch(self):
        """Starts the process with a new log, and does not wait for it."""
        with open(self.home / "log", "w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self.home, env={"HOME": str(self.home)}, stderr=log
            )

    def start(self):
        """After `stop`, it has the same data and other ports."""
        self.launch()
        try:
            self._address = {
                "host": "localhost" if self._tls else "127.0.0.1",
                "rest_port": self._port("listening on"),
                "pg_port": self._port("the PostgreSQL protocol is on"),
                "flight_port": self._port("Flight SQL is on"),
                "ca": lab_tls("ca.pem") if self._tls else None,
            }
            # The folder as the process sees it, since a wrapper may give it mounts of its own.
            token = Path(f"/proc/{self.process.pid}/cwd", self._data, "admin-token").read_text()
        except BaseException:
            self.stop()
            raise
        self.admin = User("admin", token.strip(), **self._address)

    def _port(self, words):
        def announced():
            assert self.process.poll() is None, f"the gateway exited: {self.log()}"
            return re.search(rf"{words} \S+:(\d+)\s", self.log())

        return int(eventually(f"the gateway logs '{words}'", announced)[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.home / "log").read_text()

    def user(self, *groups, name=None, **attributes):
        """Adds a user, by default under a new name."""
        name = name or f"user{next(self._numbers)}"
        self.admin.call(
            "POST /v1/users", {"name": name, "groups": groups, "attributes": attributes}
        )
        token = self.admin.call(f"POST /v1/users/{name}/tokens", {})["token"]
        return User(name, token, **self._address)

    def revoke(self, user):
        route = f"/v1/users/{user.name}/tokens"
        for token in self.admin.call(f"GET {route}")["items"]:
            self.admin.call(f"DELETE {route}/{token['id']}")

    def restrict(self, user, effect, dataset, **fields):
        """Adds a policy for one user."""
        policy = {"effect": effect, "to": [f"user/{user.name}"], "on": {"dataset": dataset}}
        self.admin.call(f"PUT /v1/policies/policy{next(self._numbers)}", policy | fields)

    def receipts(self, user):
        """The user's receipts, newest first, once none of their queries is running."""
        route = f"GET /v1/queries?user={user.name}"
        eventually(
            f"the queries of {user.name} end",
            lambda: not self.admin.call(f"{route}&state=running")["items"],
        )
        return self.admin.call(route)["items"]
