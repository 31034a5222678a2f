"""Runs each snippet of docs/clients.md against a real demo, with free ports for the page's own."""

import asyncio
import json
import os
import re
import shlex
import socket
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from gateway import PATIENCE, eventually

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "clients.md").read_text()
REST_PORT, PG_PORT, FLIGHT_PORT = "8082", "5433", "8083"
JARS = {"postgresql.jar": "postgresql-*.jar", "flight-sql.jar": "flight-sql-jdbc-driver-*.jar"}

# What north-sales sees of the demo's samples.
EMAILS = {1: "o***", 2: "h***", 5: "o***"}
BUYERS = [order * 5 % 13 % 6 + 1 for order in range(1, 61)]
ORDERS_BY_EMAIL = sorted(Counter(EMAILS[buyer] for buyer in BUYERS if buyer in EMAILS).items())
# Each section's output, in which any space is as good as any other.
OUTPUTS = {
    "psql": """... | customers | table | ... (1 row)
        name | email ... Harbour Café | o*** Fjord Bakery | h*** Birch Canteen | o*** (3 rows)""",
    "psycopg": "Harbour Café o*** Fjord Bakery h***",
    "SQLAlchemy and pandas": """['orders', 'products']
        name email 0 Harbour Café o*** 1 Fjord Bakery h*** 2 Birch Canteen o***""",
    "PostgreSQL's JDBC driver": "2024-01-13 48.00",
    "ADBC into pandas and Polars": "email orders 0 {} {} 1 {} {} {}".format(
        *ORDERS_BY_EMAIL[0], *ORDERS_BY_EMAIL[1], ORDERS_BY_EMAIL
    ),
    "Flight SQL's JDBC driver": "1 o*** 2 h*** 5 o***",
    "MCP's Python SDK": "['crm...customers'] [[1, 'o***'], [2, 'h***'], [5, 'o***']]",
}
INTRODUCTION, ASSISTANT = "Clients", "An assistant"


def sections(page):
    """The code under each heading that has any, by its language."""
    found = {}
    for heading, text in re.findall(r"(?ms)^##? ([^\n]+)\n(.*?)(?=^## |\Z)", page):
        if blocks := re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", text):
            found[heading] = dict(blocks)
            assert len(found[heading]) == len(blocks), f"{heading} has two blocks in one language"
    return found


@dataclass(frozen=True)
class Demo:
    snippets: dict[str, dict[str, str]]
    env: dict[str, str]


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(probe.getsockname()[1]) for probe in probes]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    (home / "bin").mkdir()
    for name in ("vlake", "psql", "java"):
        variable = "VLAKE_BIN" if name == "vlake" else f"VLAKE_{name.upper()}"
        (home / "bin" / name).symlink_to(os.environ[variable])
    env = {"HOME": str(home), "TMPDIR": str(home), "LC_ALL": "C.UTF-8"}
    env["PATH"] = os.pathsep.join([str(home / "bin"), os.defpath])
    env["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix or ""

    ports = dict(zip([REST_PORT, PG_PORT, FLIGHT_PORT], free_ports(3), strict=True))
    snippets = sections(re.sub(rf"\b({'|'.join(ports)})\b", lambda port: ports[port[0]], PAGE))
    command = [*shlex.split(snippets[INTRODUCTION]["sh"]), f"--listen=127.0.0.1:{ports[REST_PORT]}"]
    log = home / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)

    def token():
        assert process.poll() is None, log.read_text()
        return re.search(r"VLAKE_TOKEN=(\S+)\s", log.read_text())

    try:
        yield Demo(snippets, env | {"VLAKE_TOKEN": eventually("the demo serves", token)[1]})
    finally:
        process.kill()
        process.wait()


def test_every_snippet_is_run():
    assert set(sections(PAGE)) == {INTRODUCTION, ASSISTANT, *OUTPUTS}


@pytest.mark.parametrize("heading", OUTPUTS)
def test_a_snippet_prints_what_its_user_may_see(demo, heading, tmp_path):
    code = demo.snippets[heading]
    if java := code.get("java"):
        name = re.search(r"public class (\w+)", java)[1]
        (tmp_path / f"{name}.java").write_text(java)
        for jar, pattern in JARS.items():
            [found] = Path(os.environ["VLAKE_JDBC_JARS"]).glob(pattern)
            (tmp_path / jar).symlink_to(found)
    command = ["sh", "-ec", code["sh"]] if "sh" in code else [sys.executable, "-c", code["python"]]
    done = subprocess.run(
        command,
        env=demo.env,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    pattern = ".*".join(map(re.escape, " ".join(OUTPUTS[heading].split()).split("...")))
    assert re.fullmatch(pattern, " ".join(done.stdout.split())), done.stdout + done.stderr


def test_the_assistant_s_settings_start_a_server_with_its_user_s_rights(demo):
    settings = demo.snippets[ASSISTANT]["json"].replace(
        '"TOKEN"', json.dumps(demo.env["VLAKE_TOKEN"])
    )
    server = json.loads(settings)["mcpServers"]["vlake"]
    server["env"] |= {name: demo.env[name] for name in ("HOME", "PATH")}

    async def ask():
        async with asyncio.timeout(PATIENCE), Client(StdioServerParameters(**server)) as lake:
            sql = "SELECT id, email FROM crm.customers ORDER BY id"
            return await lake.call_tool("query", {"sql": sql})

    assert asyncio.run(ask()).structured_content["rows"] == [list(row) for row in EMAILS.items()]
