"""Places for a test's data: a PostgreSQL that it may restart, and its own parts of the lab's servers."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.parse
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pyarrow.fs

from gateway import PATIENCE, eventually

LAB = Path(__file__).parents[2] / "docker/lab"


def lab_url(name):
    variable = f"VLAKE_LAB_{name.upper()}"
    assert variable in os.environ, f"run: docker/lab up {name} && export $(docker/lab env)"
    return urllib.parse.urlsplit(os.environ[variable])


class Postgres:
    """A server from the lab's programs. Like the lab's, it runs as `nobody` in place of root."""

    def __init__(self):
        self._programs = Path(os.environ["VLAKE_PSQL"]).parent
        self._home = Path(tempfile.mkdtemp(prefix="vlake-postgres-"))
        self._settings = {"cwd": self._home, "env": {}}
        self._process = None
        password = secrets.token_hex(12)
        (self._home / "password").write_text(password)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._settings |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self._home, self._home / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        # While the server is down, this keeps its port from being given to a connection.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        self.port = self._port.getsockname()[1]
        self.url = f"postgres://vlake:{password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        command = [self._programs / "initdb", "--pgdata=data", "--username=vlake", "--no-sync"]
        command += ["--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        try:
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._settings)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._process:
            self.stop(crash=True)
        self._port.close()
        shutil.rmtree(self._home)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", ""]
        command += ["-p", str(self.port), "--fsync=off", "--shared_buffers=32MB"]
        with open(self._home / "log", "w") as log:
            self._process = subprocess.Popen(command, stderr=log, **self._settings)
        eventually("PostgreSQL answers", self._answers)

    def _answers(self):
        assert self._process.poll() is None, (self._home / "log").read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def stop(self, crash):
        """Either way it ends its clients' statements. After a crash it must replay its log."""
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(PATIENCE)


def mysql(script):
    command = [LAB, "client", "mysql"]
    subprocess.run(command, check=True, input=script, text=True, timeout=PATIENCE)


@contextmanager
def mysql_database():
    """Gives the URL of a new database in the lab's MySQL."""
    server, name = lab_url("mysql"), f"faults_{secrets.token_hex(6)}"
    mysql(f"CREATE DATABASE {name}")
    try:
        yield server._replace(path=f"/{name}")
    finally:
        mysql(f"DROP DATABASE {name}")


class Bucket:
    """A new bucket in the lab's S3."""

    def __init__(self):
        server = lab_url("s3")
        self.name = f"faults-{secrets.token_hex(6)}"
        self.url = f"s3://{server.username}:{server.password}@{self.name}"
        self.endpoint = urllib.parse.urlsplit(urllib.parse.parse_qs(server.query)["endpoint"][0])
        self.files = pyarrow.fs.S3FileSystem(
            access_key=server.username,
            secret_key=server.password,
            endpoint_override=self.endpoint.geturl(),
            region="us-east-1",
            allow_bucket_creation=True,
            allow_bucket_deletion=True,
        )

    def __enter__(self):
        self.files.create_dir(self.name)
        return self

    def __exit__(self, *_):
        self.files.delete_dir(self.name)
