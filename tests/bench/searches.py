"""A mix of searches of the fleet's files, each with what its answer must be."""

import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlencode

from fleet import DAYS, FORMATS, OWNERS, PROJECTS, TAGS, Fleet

LIMIT = 20
PHRASE = "observable signals of a window"

_STEMS = [stem for form in FORMATS for stem in form.stems.split()]
# A shorter word with a typo is too far from the original to be sure of a match.
_LONG_WORDS = [stem for stem in _STEMS if stem.isalpha() and len(stem) >= 7]
_TYPES = [form.content_type for form in FORMATS]

_Draw = tuple[dict[str, str], int | None]


@dataclass(frozen=True)
class Search:
    """A search by the user. Where `total` is None, it must only find something."""

    kind: str
    parameters: dict[str, str]
    total: int | None

    @property
    def path(self) -> str:
        """What to GET."""
        return f"/v1/datasets?{urlencode(self.parameters | {'limit': LIMIT}, quote_via=quote)}"

    def fault(self, answer: dict[str, Any]) -> str | None:
        """What is wrong with an answer, if anything."""
        total, items = answer["total"], len(answer["items"])
        if self.total is None and total == 0:
            return f"{self.path} finds nothing"
        if self.total not in (None, total):
            return f"{self.path} has a total of {total}, not {self.total}"
        if items != min(total, LIMIT):
            return f"{self.path} gives {items} items of {total}"
        if total and "facets" in self.parameters and not answer.get("facets"):
            return f"{self.path} gives no facets"
        return None


def everything(fleet: Fleet) -> Search:
    """The empty search."""
    return Search("empty", *_labelled(fleet))


def mix(fleet: Fleet) -> list[Search]:
    """Two hundred searches in no order. Half of each kind ask for facets."""
    chance = random.Random(0)
    pick = chance.choice

    def labelled(**filters: str) -> _Draw:
        """A search by a filter, which one time in three has another beside it."""
        others = {"store": pick(PROJECTS), "tag": pick(TAGS), "content_type": pick(_TYPES)}
        name = pick([name for name in others if name not in filters])
        if chance.random() < 1 / 3:
            filters[name] = others[name]
        return _labelled(fleet, **filters)

    kinds: list[tuple[str, int, Callable[[], _Draw]]] = [
        ("words from names", 40, lambda: ({"q": _words(fleet, chance)}, None)),
        ("a word with a typo", 26, lambda: ({"q": _typo(chance)}, None)),
        (f'"{PHRASE}"', 6, lambda: ({"q": PHRASE}, None)),
        ("a signal", 30, lambda: _with_signal(fleet, chance)),
        ("a tag", 20, lambda: labelled(tag=pick(TAGS))),
        ("an owner", 26, lambda: labelled(owner=pick(OWNERS))),
        ("a content type", 16, lambda: labelled(content_type=pick(_TYPES))),
        ("a date range", 30, lambda: _recorded(fleet, chance)),
        ("empty", 6, lambda: _labelled(fleet)),
    ]
    searches = []
    for kind, times, draw in kinds:
        for n in range(times):
            parameters, total = draw()
            searches.append(Search(kind, parameters | ({"facets": "true"} if n % 2 else {}), total))
    chance.shuffle(searches)
    return searches


def _words(fleet: Fleet, chance: random.Random) -> str:
    """From a word that is in every folder to words that few files have together."""
    project, folder, file, _ = chance.choice(fleet.census.samples).name.split(".")
    stem = file.rpartition("-")[0].replace("-", " ")
    return chance.choice([stem, f"{project} {stem}", folder, f"{folder} {stem}"])


def _typo(chance: random.Random) -> str:
    """A word with a letter dropped or replaced."""
    word = chance.choice(_LONG_WORDS)
    at = chance.randrange(2, len(word) - 1)
    wrong = chance.choice(string.ascii_lowercase.replace(word[at], ""))
    return word[:at] + chance.choice(["", wrong]) + word[at + 1 :]


def _labelled(fleet: Fleet, **filters: str) -> _Draw:
    counts = list(fleet.census.labels.items())
    for name, value in filters.items():
        counts = [(labels, n) for labels, n in counts if getattr(labels, name) == value]
    return filters, sum(n for _, n in counts)


def _with_signal(fleet: Fleet, chance: random.Random) -> _Draw:
    concept = chance.choice(sorted(chance.choice(fleet.concepts)))
    counts = fleet.census.signal_sets.items()
    return {"signal": concept}, sum(n for which, n in counts if concept in fleet.concepts[which])


def _recorded(fleet: Fleet, chance: random.Random) -> _Draw:
    start = chance.choice(DAYS)
    end = start + timedelta(chance.choice([1, 7, 30, 365]))
    filters = {"recorded_from": f"{start}T00:00:00Z", "recorded_until": f"{end}T00:00:00Z"}
    return filters, sum(n for day, n in fleet.census.days.items() if start <= day < end)
