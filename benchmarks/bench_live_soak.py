"""Half an hour of patrol on a live stack, recorded under a disk cap."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench_soak import of_the_recording, say
from harness import Measure
from long_patrol import patrol_live

MINUTES, CAP_MB = 30.0, 40
LEAST_MPS = 0.3


def run(data: Path, minutes: float = MINUTES, cap_mb: int = CAP_MB) -> Iterator[Measure]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["ZENRIG_HOME"] = home
        seen = patrol_live(Path(home), 60 * minutes, cap_mb, say)
        growth_mb, nodes = seen.growth_mb(), {node["name"]: node for node in seen.status["nodes"]}
        say(seen.failure or {name: round(mb, 2) for name, mb in growth_mb.items()})
        worst, lateness = max(growth_mb, key=growth_mb.get), nodes["drive"]["lateness"]
        yield Measure("Live patrol", seen.lasted_s / 60, "min", minutes, True)
        yield Measure("Driven", seen.distance_m, "m", LEAST_MPS * 60 * minutes, True)
        yield Measure(
            "Restarts and contacts", sum(n["restarts"] for n in nodes.values()) + seen.contacts, "", 0
        )
        what = f"Growth of memory, the most of {len(growth_mb)} processes ({worst})"
        yield Measure(what, growth_mb[worst], "MB", 5)
        what = f"The drive loop's p99 lateness (the worst of all: {lateness['worst_ms']:.0f} ms)"
        yield Measure(what, lateness["p99_ms"], "ms", 5)
        yield from of_the_recording(seen, cap_mb)
