"""Prints the licence notices of the crates in the vlake binary, and of the C and C++ that they hold.

Run it from the repository's root. Each text is printed once, under the files that have it.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Crate = dict[str, Any]

# For the crates that are published without their licence's text.
STANDARD_TEXTS = Path(__file__).parent / "standard-texts"
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
CODE = {".c", ".h", ".py", ".rs", ".sh"}
NOT_COMPILED = {"assets", "contrib", "debian", "examples", "packaging", "programs", "tests"}
# RocksDB offers these beside Apache-2.0, and XZ Utils has them for its scripts.
GPL = re.compile(r"\s*GNU (AFFERO |LESSER )?GENERAL PUBLIC LICENSE")
PREFACE = """The vlake binary holds the crates below, some with the C or C++ libraries that they wrap.
Where there is a choice between the GPL and another licence, vlake uses the other.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def linked_crates() -> list[Crate]:
    """Macros and build scripts run in the compiler, so their crates are left out."""
    tree = cargo("tree", "--package=vlake", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [c for c in crates if c["source"] and (c["name"], f"v{c['version']}") in linked]


def own_texts(crate: Crate) -> Iterator[tuple[str, str]]:
    root = Path(crate["manifest_path"]).parent
    for file in sorted(root.rglob("*")):
        path = file.relative_to(root)
        is_notice = any(map(NOTICE.match, path.parts[-2:])) and path.suffix not in CODE
        if is_notice and file.is_file() and NOT_COMPILED.isdisjoint(path.parts):
            text = file.read_text(encoding="utf-8", errors="replace")
            if not GPL.match(text):
                yield str(path), text


def standard_texts(crate: Crate) -> Iterator[tuple[str, str]]:
    expression = crate["license"] or ""
    names = [name for name in re.findall(r"[\w.+-]+", expression) if name not in ("AND", "OR")]
    known = [name for name in names if (STANDARD_TEXTS / f"{name}.txt").exists()]
    if not known or ("AND" in expression.split() and known != names):
        sys.exit(f"{crate['name']} has no licence file: put '{expression}' in {STANDARD_TEXTS}")
    authors = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
    for name in known:
        text = (STANDARD_TEXTS / f"{name}.txt").read_text(encoding="utf-8")
        yield f"the standard text of {name}; by {authors}", text


def main() -> None:
    holders: dict[str, list[str]] = defaultdict(list)
    lines = [PREFACE]
    for crate in linked_crates():
        name = f"{crate['name']} {crate['version']}"
        lines.append(f"{name}: {crate['license']} {crate['repository'] or ''}".rstrip())
        for origin, text in list(own_texts(crate)) or standard_texts(crate):
            holders[text.strip("\n")].append(f"{name}: {origin}")
    for text, origins in holders.items():
        lines += ["", "=" * 80, *origins, "-" * 80, text]
    sys.stdout.buffer.write(("\n".join(lines) + "\n").encode())


if __name__ == "__main__":
    main()
