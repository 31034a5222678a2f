"""The vlake program as a user runs it: in pipes, or on a pseudo-terminal."""

import io
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pexpect

from gateway import PATIENCE, User

PROMPT, CONTINUATION = "vlake> ", "... "
UP, TAB, ENTER = "\x1b[A", "\t", "\r"


def visible(text: str) -> str:
    """A terminal's output without its control codes."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\r\a]", "", text)


@dataclass(frozen=True)
class Account:
    """Someone with a home folder, a token, and `vlake` on their PATH."""

    home: Path
    env: dict[str, str]

    @staticmethod
    def at(home: Path, user: User) -> "Account":
        """One whose home is this new folder."""
        (home / "bin").mkdir(parents=True)
        (home / "bin" / "vlake").symlink_to(os.environ["VLAKE_BIN"])
        path = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"
        env = {"HOME": str(home), "PATH": path, "TERM": "xterm", "LANG": "C.UTF-8"}
        return Account(home, env | user.env)

    def start(self, *arguments: str, **streams: int) -> subprocess.Popen[str]:
        """Start vlake, with pipes for the streams that are not given."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = ["vlake", *arguments]
        return subprocess.Popen(command, env=self.env, cwd=self.home, text=True, **pipes | streams)

    def run(self, *arguments: str, **streams: int) -> subprocess.CompletedProcess[str]:
        """Run vlake to its end, whatever its exit code."""
        return finish(self.start(*arguments, **streams))

    def output(self, *arguments: str) -> str:
        """What vlake prints, which must succeed."""
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def terminal(self, command: str) -> Iterator[pexpect.spawn]:
        """Run a line of bash on a terminal, whose `logfile_read` keeps all that it shows."""
        child = pexpect.spawn(
            "bash",
            ["-c", f"exec {command}"],
            env=self.env,
            cwd=self.home,
            encoding="utf-8",
            timeout=PATIENCE,
            dimensions=(40, 200),
        )
        child.logfile_read = io.StringIO()
        try:
            yield child
        finally:
            child.close(force=True)

    @contextmanager
    def shell(self) -> Iterator["Shell"]:
        """`vlake sql` at its prompt. It must leave without an error on Ctrl-D."""
        with self.terminal("vlake sql") as child:
            child.expect_exact(PROMPT)
            yield Shell(child)
            child.sendeof()
            assert exit_code(child) == 0


@dataclass(frozen=True)
class Shell:
    """The SQL shell."""

    child: pexpect.spawn

    def enter(self, keys: str, until: str = r"\(\d+ rows?\)|error") -> str:
        """Type lines, and give what the last one shows, up to the prompt that follows `until`."""
        *unfinished, last = keys.split(ENTER)
        for line in unfinished:
            self.child.send(line + ENTER)
            self.child.expect_exact("\n")
            self.child.expect_exact(CONTINUATION)
        self.child.send(last + ENTER)
        self.child.expect(until)
        shown = self.child.before + self.child.after
        self.child.expect_exact(PROMPT)
        return visible(shown + self.child.before)

    def value(self, keys: str) -> str:
        """Type a query of one row and one column, and give its value."""
        shown = self.enter(keys)
        found = re.search(r"^-+\n(.*)\n\(1 row\)", shown, re.MULTILINE)
        assert found, shown
        return found[1].strip()

    def transcript(self) -> str:
        """All that it has shown."""
        return visible(self.child.logfile_read.getvalue())


def finish(process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    """Wait for a process, and kill it if it hangs."""
    try:
        stdout, stderr = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def exit_code(child: pexpect.spawn) -> int | None:
    """Wait for the program on a terminal. It has no code if a signal ended it."""
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus
