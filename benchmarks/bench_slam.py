"""The mapper on real logs, on harder versions of them, and on long loops in our own simulator.

The peers are C++ programs that no package installs. The targets come from figures that were measured on
another machine: the best peer's error plus 0.01 m, and the lesser of half of Karto's time and a fifth of
that of iris_lama's particle filter.
"""

import contextlib
import io
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import mapping_trials as trials
import numpy as np
from drives import hall
from harness import Measure
from rig import box_world
from zenrig.core.slam.slam import Slam
from zenrig.tools.commands.map import map as make_map

TARGETS = {
    "intel": (0.075, 2.25),
    "freiburg079": (0.098, 10.4),
    "freiburg101": (0.061, 0.7),
}  # metres, seconds
ALL_ROUND = {"span_rad": math.tau, "beams": 360, "range_m": 12.0}


def run(data: Path) -> Iterator[Measure]:
    for name, targets in TARGETS.items():
        yield from _command(data / "laser" / name, *targets)
    logs = [trials.real_log(data / "laser" / name) for name in TARGETS]
    harder = [trials.run(one) for log in logs for one in (log.thinned(2), log.drifting(2), log.reversed())]
    yield Measure(
        "SLAM, worst RMSE with half the scans, twice the drift, or backwards",
        max(one.rmse_m for one in harder),
        "m",
        0.15,
    )
    loops = [
        trials.run(_loop(doors, seed)) for seed, doors in enumerate(((None, False), (8, False), (4, True)))
    ]
    yield Measure(
        "SLAM, worst RMSE on a 500 m loop of bare or look-alike corridors (simulated)",
        max(one.rmse_m for one in loops),
        "m",
        1.0,
    )
    yield Measure(
        "SLAM, false closures in those twelve runs", sum(one.false_links for one in harder + loops), "", 0
    )

    once, tenfold = (trials.run(logs[0].to_and_fro(times)).cpu_s for times in (1, 10))
    yield Measure("SLAM, CPU time for Intel's log ten times over", tenfold / once, "×", 12)
    del logs, harder, loops
    small, large = (trials.run(_hall_of_shelves(aisles), live=True) for aisles in (2, 20))
    yield Measure(
        "SLAM, CPU time for a map ten times as large (simulated)", large.cpu_s / small.cpu_s, "×", 15
    )
    yield Measure("SLAM, slowest live step on that map of 100 × 100 m", 1e3 * large.slowest_s, "ms", 100)
    stated, hidden = (trials.swept_errors_m(Slam(hall().scene.start), sign).mean() for sign in (1, 0))
    yield Measure(
        "SLAM, error on a fast slalom without de-skewing, against with (simulated)",
        hidden / stated,
        "×",
        2,
        True,
    )


def _command(folder: Path, target_m: float, target_s: float) -> Iterator[Measure]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        times_s = []
        for attempt in range(2):
            began_s = time.process_time()
            make_map(folder / "log.carmen.gz", output=Path(scratch, str(attempt)))
            times_s.append(time.process_time() - began_s)
        poses = trials.read_tum(Path(scratch, "0", "trajectory.tum"))
    errors_m = trials.aligned_errors_m(poses, trials.read_tum(folder / "reference.tum"))
    yield Measure(
        f"`zenrig map`, {folder.name}: aligned RMSE", float(np.sqrt(np.mean(errors_m**2))), "m", target_m
    )
    yield Measure(
        f"`zenrig map`, {folder.name}: CPU time, with reading and writing", min(times_s), "s", target_s
    )
    if (folder / "relations.txt").exists():
        error_m = float(trials.relation_errors_m(folder, poses).mean())
        yield Measure(f"`zenrig map`, {folder.name}: mean error of the relations", error_m, "m", 0.025)


def _loop(doors: tuple[float | None, bool], seed: int) -> trials.Log:
    """Scans a metre apart over 180°, with twice the usual drift."""
    grid, corners = trials.corridors(150, 100, *doors, seed)
    path = trials.route([*corners, corners[0], (30, 0)], 1.0)
    return trials.simulated(grid, path, drift=2, noise_m=0.02, seed=seed)


def _hall_of_shelves(aisles: int) -> trials.Log:
    """Up and down aisles of 100 m that lie 5 m apart, and back along their ends."""
    rng = np.random.default_rng(0)
    shelves = [
        (x_m, 5 * row + 4, x_m + rng.uniform(3, 7), 5 * row + 6)
        for row in range(aisles - 1)
        for x_m in range(5, 95, 9)
    ]
    ends = [(x_m, 5 * row + 2.5) for row in range(aisles) for x_m in (2.5, 97.5)[:: -1 if row % 2 else 1]]
    grid = box_world(100, 5 * aisles, shelves).site.grid
    return trials.simulated(grid, trials.route([*ends, ends[0]], 0.26), 0.2, **ALL_ROUND)
