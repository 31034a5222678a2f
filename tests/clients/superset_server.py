"""A real Apache Superset on loopback, and its REST API."""

import json
import os
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

FILES = Path(__file__).with_name("superset")
PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Superset:
    """The API, as the administrator once there is a token."""

    port: int
    log: Path
    token: str | None = None

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """The JSON of an answer, which must be a success."""
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)) as http:
            http.request(method, f"/api/v1/{path}", body and json.dumps(body), headers)
            response = http.getresponse()
            text = response.read().decode()
        log = self.log.read_text(errors="replace")[-4000:]
        assert response.status // 100 == 2, f"{method} {path}: {text}\nSuperset's log ends:\n{log}"
        return json.loads(text)


@contextmanager
def serving(home: Path) -> Iterator[Superset]:
    """Install Superset if need be, set it up in an empty folder, and sign in."""
    programs = Path(subprocess.check_output([FILES / "install"], text=True).strip())
    env = {
        "PATH": os.defpath,
        "HOME": str(home),
        "SUPERSET_HOME": str(home),
        "SUPERSET_CONFIG_PATH": str(FILES / "config.py"),
        "SUPERSET_SECRET_KEY": secrets.token_hex(32),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    password = secrets.token_hex(16)
    admin = ["--username=admin", "--firstname=A", "--lastname=B", "--email=admin@example.test"]
    for step in (
        ["db", "upgrade"],
        ["fab", "create-admin", *admin, f"--password={password}"],
        ["init"],
    ):
        done = subprocess.run(
            [programs / "superset", *step],
            env=env,
            cwd=home,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, f"superset {step[0]} failed:\n{done.stderr[-4000:]}"

    log = home / "log"
    # The socket already listens, so the first request waits until Superset has started.
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("wb") as output:
        port = listener.getsockname()[1]
        flags = [f"--bind=fd://{listener.fileno()}", f"--timeout={PATIENCE_SECONDS}"]
        server = subprocess.Popen(
            [programs / "gunicorn", *flags, "superset.app:create_app()"],
            env=env,
            cwd=home,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno()],
        )
    try:
        login = {"username": "admin", "password": password, "provider": "db"}
        token = Superset(port, log).call("POST", "security/login", login)["access_token"]
        yield Superset(port, log, token)
    finally:
        server.terminate()
        server.wait()
