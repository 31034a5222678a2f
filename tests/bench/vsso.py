"""The Vehicle Signal Specification Ontology, which lies beside the checkout."""

import re
from dataclasses import dataclass

from options import VSSO_FILES
from report import BenchError

NAME = "vsso"

_CLASS = re.compile(
    r'(vsso:\w+) a owl:Class.*?rdfs:label "([\w.]+)".*?skos:altLabel "([\w.]+)"', re.DOTALL
)


@dataclass(frozen=True)
class Signal:
    """A concept as a search names it, and the two names by which a file links to it."""

    concept: str
    names: tuple[str, str]


def turtle() -> bytes:
    """The core and the signals as one document."""
    return b"\n".join(path.read_bytes() for path in VSSO_FILES)


def signals() -> list[Signal]:
    """The signals that can be observed. None is a subclass of another."""
    # These files have a blank line after each class, which spares the benchmark a parser.
    blocks = [each for each in turtle().decode().split("\n\n") if "core:Observable" in each]
    found = [Signal(m[1], (m[2], m[3])) for block in blocks if (m := _CLASS.match(block))]
    if not found:
        raise BenchError(f"{VSSO_FILES[-1]} has no observable signals, or is laid out differently")
    return found
