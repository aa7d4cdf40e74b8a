"""A day of patrol in lock-step, recorded under a disk cap, with an incident every two hours."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Measure
from long_patrol import Patrol, Simulated

HOURS, INCIDENTS, CAP_MB = 24.0, 12, 80
LEAST_MPS = 0.1  # over the whole run, waits included

say = partial(print, flush=True)


def run(
    data: Path, hours: float = HOURS, incidents: int = INCIDENTS, cap_mb: int = CAP_MB
) -> Iterator[Measure]:
    with tempfile.TemporaryDirectory() as folder:
        seen = Simulated(Path(folder), cap_mb).run(3600 * hours, incidents, say)
        say(seen.failure or "The patrol is over; verifying.")
        yield Measure("Simulated patrol", seen.lasted_s / 3600, "h", hours, True)
        yield Measure("Driven", seen.distance_m / 1e3, "km", LEAST_MPS * 3.6 * hours, True)
        yield Measure("Contacts", seen.contacts, "", 0)
        yield Measure("Growth of memory", max(seen.growth_mb().values(), default=0), "MB", 5)
        yield from of_the_recording(seen, cap_mb)
        yield Measure(
            "Incidents that still replay, from 10 s before to 10 s after",
            seen.incidents_kept(),
            "",
            incidents,
            True,
        )


def of_the_recording(seen: Patrol, cap_mb: int) -> Iterator[Measure]:
    what = f"The most disk used, of {seen.written_mb:,.0f} MB written under a cap of {cap_mb} MB"
    yield Measure(what, max(seen.disk_mb, default=0), "MB", cap_mb)
    outputs, differences = seen.differences()
    say(*differences, sep="\n")
    yield Measure(f"Differences in the {outputs:,} outputs that were kept", len(differences), "", 0)
    yield Measure("Gaps in the newest tenth of the cap", int(not seen.ends_whole(cap_mb)), "", 0)
