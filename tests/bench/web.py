"""Searching a large catalog in the web application, in a real browser."""

import json
import os
import statistics
import subprocess
from pathlib import Path

import fleet_lake
import readings
import vsso
from fleet import Fleet
from gateway import Installation
from report import MILLISECONDS, BenchError, Row, progress

DATASETS = 100_000
MAX_KILOBYTES = 300
RUN = Path(__file__).parents[2] / "gateway/ui/run"

NOTE = (
    f"The web application searches {DATASETS:,} invented files in Chromium, as a user with partial"
    " rights. A search is timed in the page, from the last key until the frame that shows its"
    " results and facets, and so includes the pause in which the page waits for more keys."
)


def measure() -> list[Row]:
    """Load the catalog, and have `gateway/ui/bench` type in it."""
    with readings.scratch_folder() as folder:
        root, manifest, figures = folder / "files", folder / "manifest.csv", folder / "web.json"
        root.mkdir()
        installation = Installation.at(folder, "--allow-files", str(root))
        with installation.running() as lake:
            progress(f"Loading {DATASETS:,} datasets")
            user = fleet_lake.build(lake.client, root)
            Fleet(root, vsso.signals()).write_manifest(manifest, DATASETS)
            fleet_lake.load(lake.client, manifest, DATASETS)
            link = f"http://127.0.0.1:{user.port}/ui/#token={user.token}"
            env = os.environ | {"VLAKE_LINK": link, "VLAKE_FIGURES": str(figures)}
            done = subprocess.run([RUN, "bench"], env=env, capture_output=True, check=False)
            if done.returncode:
                raise BenchError(f"the browser failed:\n{(done.stdout + done.stderr).decode()}")
        lines = figures.read_text().splitlines()
    found = {name: own for line in lines for name, own in json.loads(line).items()}
    kilobytes = found.pop("scriptBytes") / 1000
    script = Row(
        "web: the first page's script, compressed",
        f"{kilobytes:.0f} kB",
        f"under {MAX_KILOBYTES} kB",
        kilobytes < MAX_KILOBYTES,
    )
    return [script, *(_times(name, own) for name, own in found.items())]


def _times(name: str, milliseconds: list[float]) -> Row:
    cuts = statistics.quantiles([own / 1000 for own in milliseconds], n=20, method="inclusive")
    result = f"p50 {MILLISECONDS.one(cuts[9])}, p95 {MILLISECONDS.one(cuts[-1])}"
    return Row(f"web: {name} ({len(milliseconds)} times)", result)
