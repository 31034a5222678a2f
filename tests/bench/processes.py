"""A server that runs as a child process, for as long as one measurement takes."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from report import BenchError

START_SECONDS = 180


def free_port() -> int:
    """A loopback port that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    name: str, command: list[str], env: dict[str, str], folder: Path, ready: Callable[[], bool]
) -> Iterator[int]:
    """The id of the process, once it is ready. A failure carries the end of its log."""
    log = folder / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        _await_ready(name, process, ready)
        yield process.pid
    except BenchError as error:
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-20:])
        raise BenchError(f"{error}\nThe log of {name} ends:\n{tail}") from error
    finally:
        _stop(process)


def _await_ready(name: str, process: subprocess.Popen[bytes], ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if process.poll() is not None:
            raise BenchError(f"{name} exited with status {process.returncode}")
        if time.monotonic() > deadline:
            raise BenchError(f"{name} was not ready after {START_SECONDS} s")
        time.sleep(0.05)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(timeout=15)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
