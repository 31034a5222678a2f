"""The invented files of a fleet of test vehicles, as manifests and reports, and counts of them."""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from vsso import Signal

PROJECTS = [
    *("aurora", "borealis", "cascade", "dolomite", "estuary"),
    *("fjord", "glacier", "horizon", "isthmus", "juniper"),
]
OWNERS = [f"team-{n:02}" for n in range(50)]
TAGS = ["released", "security-relevant", "night", "rain", "motorway", "urban", "winter", "tunnel"]
TAGGED_SHARE = 0.2
FILES_A_DRIVE = (80, 120)
SIGNAL_SETS = 500
SIGNALS_A_SET = (5, 30)
DAYS = [date(2024, 1, 1) + timedelta(n) for n in range(600)]
SAMPLE_EVERY = 25
# This many are sampled regardless, so that a small catalog has every kind among its samples.
FIRST_SAMPLES = 200

# What the user may see: three projects, and elsewhere a tag and a content type, but never one tag.
OPEN_PROJECTS = PROJECTS[:3]
OPEN_TAG, DENIED_TAG = TAGS[:2]
OPEN_TYPE = "application/pdf"
# The reports' outputs go where the user sees none of them, so they change no expected total.
REPORTED_PROJECT = PROJECTS[-1]

_HEADER = "location,bytes,media_type,owner,recorded_from,recorded_until,signals,tags,job,run,time\n"


@dataclass(frozen=True)
class Format:
    """A type of file. Each of its stems is numbered `copies` times."""

    extension: str
    content_type: str
    stems: str
    copies: int
    # Whether the manifest must give the content type, since the gateway cannot tell it.
    declared: bool = False
    measured: bool = False


FORMATS = [
    Format(
        "mf4",
        "application/x-mdf4",
        "powertrain chassis comfort battery steering braking climate lighting telematics",
        6,
        declared=True,
        measured=True,
    ),
    Format("mp4", "video/mp4", "camera-front camera-rear camera-left camera-right camera-cabin", 6),
    Format("bag", "application/x-rosbag", "lidar-roof radar-front odometry", 6, declared=True),
    Format("pcap", "application/vnd.tcpdump.pcap", "ethernet diagnostics", 6, declared=True),
    Format("jpg", "image/jpeg", "snapshot dashboard roadsign calibration", 10),
    Format("pdf", OPEN_TYPE, "protocol checklist incident summary", 2),
]
_FILES = [
    (f"{stem}-{n:02}.{form.extension}", form)
    for form in FORMATS
    for stem in form.stems.split()
    for n in range(form.copies)
]


class Labels(NamedTuple):
    """What a file can be filtered by, under the names of the search's parameters."""

    store: str
    content_type: str
    tag: str
    owner: str


class Kind(NamedTuple):
    """What decides how many triples a file has."""

    measured: bool
    tagged: bool


class Sample(NamedTuple):
    """One file, by its name in the catalog."""

    name: str
    kind: Kind
    files_of_run: int


@dataclass
class Census:
    """Counts of the manifests' files. All but the first two cover only what the user may see."""

    drives: int = 0
    kinds: Counter[Kind] = field(default_factory=Counter)
    labels: Counter[Labels] = field(default_factory=Counter)
    signal_sets: Counter[int] = field(default_factory=Counter)
    days: Counter[date] = field(default_factory=Counter)
    samples: list[Sample] = field(default_factory=list)


class Fleet:
    """The same files in every run. Each manifest or report goes on where the last one ended."""

    def __init__(self, root: Path, signals: list[Signal]) -> None:
        self.census = Census()
        self._root = root.as_uri()
        self._chance = chance = random.Random(0)
        self._visible = count()
        self._reported = count()
        sets = [chance.sample(signals, chance.randint(*SIGNALS_A_SET)) for _ in range(SIGNAL_SETS)]
        self.concepts = [{signal.concept for signal in each} for each in sets]
        self._names = [[chance.choice(signal.names) for signal in each] for each in sets]
        self._cells = ["|".join(names) for names in self._names]

    def write_manifest(self, path: Path, files: int) -> None:
        """Write a manifest of this many new files."""
        with path.open("w") as manifest:
            manifest.write(_HEADER)
            while files:
                some = min(files, self._chance.randint(*FILES_A_DRIVE))
                manifest.write(self._drive(some))
                files -= some

    def report(self) -> dict[str, Any]:
        """The report of a new run with one new output."""
        n, day = next(self._reported), self._chance.choice(DAYS)
        folder = f"{self._root}/{REPORTED_PROJECT}/converted-{n // 100:06}"
        start, end = self._period(day)
        output = {
            "location": f"{folder}/resampled-{n % 100:02}.mf4",
            "bytes": self._bytes(),
            "signals": self._chance.choice(self._names),
            "recorded_from": start,
            "recorded_until": end,
        }
        run = {"job": "convert", "run": f"convert-{n}", "state": "succeeded", "time": _evening(day)}
        return run | {"outputs": [output]}

    def _drive(self, files: int) -> str:
        """The lines of one folder and its run. No value needs quotes."""
        chance, census = self._chance, self.census
        project, folder = PROJECTS[census.drives % len(PROJECTS)], f"drive-{census.drives:06}"
        owner, day = chance.choice(OWNERS), chance.choice(DAYS)
        run = f"upload-{project},upload-{census.drives},{_evening(day)}"
        census.drives += 1
        lines = []
        for file, form in chance.sample(_FILES, files):
            tag = chance.choice(TAGS) if chance.random() < TAGGED_SHARE else ""
            labels = Labels(project, form.content_type, tag, owner)
            kind, visible = Kind(form.measured, bool(tag)), _is_visible(labels)
            census.kinds[kind] += 1
            recording = ",,"
            if form.measured:
                signals = chance.randrange(SIGNAL_SETS)
                recording = ",".join([*self._period(day), self._cells[signals]])
                census.signal_sets[signals] += visible
                census.days[day] += visible
            if visible:
                census.labels[labels] += 1
                if next(self._visible) % SAMPLE_EVERY == 0 or len(census.samples) < FIRST_SAMPLES:
                    census.samples.append(Sample(f"{project}.{folder}.{file}", kind, files))
            lines.append(
                f"{self._root}/{project}/{folder}/{file},{self._bytes()},"
                f"{form.content_type if form.declared else ''},{owner},{recording},{tag},{run}\n"
            )
        return "".join(lines)

    def _bytes(self) -> int:
        return 1000 + self._chance.getrandbits(30)

    def _period(self, day: date) -> tuple[str, str]:
        """An hour far from midnight, so that it is clear which ranges of days it overlaps."""
        hour, minute = divmod(self._chance.randrange(6 * 60, 19 * 60), 60)
        return f"{day}T{hour:02}:{minute:02}:00Z", f"{day}T{hour + 1:02}:{minute:02}:00Z"


def _evening(day: date) -> str:
    return f"{day}T22:00:00Z"


def _is_visible(labels: Labels) -> bool:
    return labels.tag != DENIED_TAG and (
        labels.store in OPEN_PROJECTS or labels.tag == OPEN_TAG or labels.content_type == OPEN_TYPE
    )
