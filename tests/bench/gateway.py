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


@dataclass(frozen=True)
class Installation:
    """A data directory and a port, on which a gateway can be started more than once."""

    folder: Path
    client: Client
    more_flags: tuple[str, ...]

    @staticmethod
    def at(folder: Path, *more_flags: str) -> "Installation":
        """One that keeps its data and its log in the folder."""
        client = Client(processes.free_port(), secrets.token_hex(16))
        return Installation(folder, client, more_flags)

    @contextmanager
    def running(self) -> Iterator[Gateway]:
        """Start the binary that VLAKE_BIN names. A failure carries the end of its log."""
        client = self.client
        # A developer's own VLAKE_* settings must not change what is measured.
        env = {name: value for name, value in os.environ.items() if not name.startswith("VLAKE_")}
        env |= {"VLAKE_ADMIN_TOKEN": client.token, "VLAKE_NO_FIND_JOINS": "true"}
        flags = ["--data-dir", f"{self.folder}/data", "--listen", f"127.0.0.1:{client.port}"]
        command = [os.environ["VLAKE_BIN"], "serve", *flags, *self.more_flags]
        with processes.serving("the gateway", command, env, self.folder, client.ready) as pid:
            yield Gateway(client, pid)

    def disk_bytes(self) -> int:
        """What the data directory takes up. The gateway must have stopped."""
        return sum(path.lstat().st_blocks * 512 for path in (self.folder / "data").rglob("*"))


@contextmanager
def fresh(*more_flags: str) -> Iterator[Gateway]:
    """A gateway whose data goes when it stops."""
    with (
        tempfile.TemporaryDirectory(prefix="vlake-bench-") as folder,
        Installation.at(Path(folder), *more_flags).running() as lake,
    ):
        yield lake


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
