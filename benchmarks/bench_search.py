"""`zenrig practice --search` on the badly tuned lift program, as a user runs it, from several seeds."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness import Measure, chosen_seeds, require

PROGRAM = Path(__file__).resolve().parents[1] / "examples" / "lift" / "lift.py"
SEEDS = chosen_seeds(first=100, count=5)


class _Search(NamedTuple):
    before: int  # passes of 8
    after: int  # of 50
    episodes: int
    wall_s: float


def run(data: Path) -> Iterator[Measure]:
    before, after, episodes, wall_s = zip(*map(_search, SEEDS), strict=True)
    of = f"of {len(SEEDS)} searches"
    yield Measure(f"Before: passes in 8 layouts, most {of}", max(before), "layouts", 1)
    yield Measure(f"After: passes in 50 unseen layouts, fewest {of}", min(after), "layouts", 49, True)
    typical = f"median {of} ({statistics.median(episodes):,.0f} episodes)"
    yield Measure(f"The whole command with 2 jobs, {typical}", statistics.median(wall_s), "s", 300)
    yield Measure(f"The whole command with 2 jobs, longest {of}", max(wall_s), "s", 300)


def _search(seed: int) -> _Search:
    command = [sys.executable, "-m", "zenrig", "practice", "--search", "--program", str(PROGRAM)]
    command += ["--scenario", "so101-lift", "--seed", str(seed), "--jobs", "2", "--json"]
    with TemporaryDirectory(prefix="zenrig-") as home:
        began_s = time.monotonic()
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"ZENRIG_HOME": home})
        wall_s = time.monotonic() - began_s
    require(done.stdout and json.loads(done.stdout).get("final"), f"seed {seed}: {done.stderr[-2000:]}")
    told = json.loads(done.stdout)
    before, after = told["versions"][0]["tallies"][0]["passed"], told["final"]["passed"]
    search = _Search(before, after, told["receipt"]["attempts"], wall_s)
    print(f"seed {seed}: {search}", flush=True)
    return search
