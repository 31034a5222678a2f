"""A gateway process with an empty catalog, for as long as one measurement takes."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import memory
import processes
from client import Client


@dataclass(frozen=True)
class Gateway:
    """A running gateway."""

    client: Client
    pid: int

    def resident_bytes(self) -> int:
        """The most memory it has held so far."""
        return memory.peak_bytes(self.pid)


@contextmanager
def fresh(*more_flags: str) -> Iterator[Gateway]:
    """Start the binary that VLAKE_BIN names. A failure carries the end of its log."""
    client = Client(processes.free_port(), secrets.token_hex(16))
    # A developer's own VLAKE_* settings must not change what is measured.
    env = {name: value for name, value in os.environ.items() if not name.startswith("VLAKE_")}
    env["VLAKE_ADMIN_TOKEN"] = client.token
    with tempfile.TemporaryDirectory(prefix="vlake-bench-") as folder:
        flags = ["--data-dir", f"{folder}/data", "--listen", f"127.0.0.1:{client.port}"]
        command = [os.environ["VLAKE_BIN"], "serve", *flags, *more_flags]
        with processes.serving("the gateway", command, env, Path(folder), client.ready) as pid:
            yield Gateway(client, pid)


def analyst(admin: Client, sources: dict[str, str]) -> Client:
    """Register sources by name and URL, and give a user who may read them only by a policy."""
    for name, url in sources.items():
        admin.add_source(name, url)
    user = admin.call("POST", "/v1/users", {"name": "analyst", "groups": ["analysts"]}, 201)
    policies = [
        {"name": f"read_{name}", "effect": "allow", "to": ["analysts"], "on": {"source": name}}
        for name in sources
    ]
    admin.call("POST", "/v1/apply", {"name": "analysts", "policies": policies})
    return Client(admin.port, user["token"])
