"""Calls Java's objects as if they were Python's, in one JVM that runs Bridge.java."""

import json
import os
import subprocess
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

from drivers import Answer, Failure
from values import Interval

DECODERS = {
    "double": float,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "interval": lambda parts: Interval(*parts),
}


class Jvm:
    def __init__(self):
        command = [
            os.environ["VLAKE_JAVA"],
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-XX:+UseSerialGC",
            "-Duser.timezone=UTC",
            "-Dfile.encoding=UTF-8",
            "--add-opens=java.base/java.nio=ALL-UNNAMED",
            f"--class-path={os.pathsep.join(map(str, _jars()))}",
            Path(__file__).with_name("Bridge.java"),
        ]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def connect(self, url, **properties):
        return self.send("connect", url, *(part for pair in properties.items() for part in pair))

    def send(self, verb, *arguments):
        print(json.dumps([verb, *map(_encode, arguments)]), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, "the JVM exited"
        match json.loads(line, object_hook=self._decode):
            case ["ok", value]:
                return value
            case ["failed", message, state]:
                raise Failure(message, state)
            case other:
                raise AssertionError(other)

    def _decode(self, tagged):
        [(tag, value)] = tagged.items()
        return JavaObject(self, value) if tag == "object" else DECODERS[tag](value)


class JavaObject:
    """It has the methods of the object's interfaces. An SQLException is raised as a Failure."""

    def __init__(self, jvm, handle):
        self.jvm, self.handle = jvm, handle

    def __getattr__(self, method):
        return lambda *arguments: self.jvm.send("call", self, method, *arguments)

    def start(self, method, *arguments):
        """Calls a method in another thread, and returns its Future."""
        return self.jvm.send("start", self, method, *arguments)

    def read(self):
        """Reads the rest of a ResultSet, and closes it."""
        return Answer(*self.jvm.send("read", self))

    def pick(self, *columns):
        """Some columns of a ResultSet, by their names in JDBC's specification."""
        answer = self.read()
        places = [[name.upper() for name in answer.names].index(column) for column in columns]
        return [tuple(row[place] for place in places) for row in answer.rows]


def _jars():
    return sorted(Path(os.environ["VLAKE_JDBC_JARS"]).glob("*.jar"))


def _encode(value):
    match value:
        case None:
            return "null:"
        case JavaObject():
            return f"object:{value.handle}"
        case int() if not -(2**31) <= value < 2**31:
            return f"long:{value}"
        case bytes():
            return f"bytes:{value.hex()}"
        case list():
            return f"strings:{','.join(value)}"
        case datetime() if value.tzinfo:
            return f"instant:{value.isoformat()}"
    return f"{type(value).__name__}:{value}"
