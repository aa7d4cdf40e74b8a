"""The controller's step, and its two algorithms side by side, in our own simulator."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from bench_barn import attempt, read_barn
from harness import Measure
from zenrig.core.nav.control import Situation
from zenrig.core.nav.zoned_following import ZonedFollower
from zenrig.core.safety.sweep import Twist
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Outcome, run_trial

ALGORITHMS = ("predictive", "pursuit")
GOALS = 100


def run(data: Path) -> Iterator[Measure]:
    with _timed_steps() as steps_ms:
        _drive(data / "maps/warehouse.yaml", people=0, goals=10, algorithm="predictive")
    yield Measure("Controller step, Nav2's warehouse: mean", statistics.mean(steps_ms), "ms", 0.25)
    barn, trip_s = read_barn(data), {}
    for algorithm in ALGORITHMS:
        with _timed_steps() as steps_ms:
            attempts = [attempt(barn, each, each["id"], algorithm=algorithm) for each in barn["worlds"][::3]]
            outcomes = _drive("warehouse", people=8, goals=GOALS, algorithm=algorithm)
        what, score = f"`{algorithm}` controller", statistics.mean(each.score for each in attempts)
        arrivals_s = [each.sim_time_s for each in outcomes if each.success]
        trip_s[algorithm], slowest_ms = statistics.mean(arrivals_s), float(np.percentile(steps_ms, 99.9))
        yield Measure(f"{what}: score in {len(attempts)} BARN worlds", score, "", 0.48, True)
        yield Measure(f"{what}: arrived among people", 100 * len(arrivals_s) / GOALS, "%", 98, True)
        yield Measure(f"{what}: step in both, 99.9th percentile", slowest_ms, "ms", 2)
    share = trip_s["predictive"] / trip_s["pursuit"]
    yield Measure("Time to a goal among people, `predictive` over `pursuit`", share, "", 1)


@contextmanager
def _timed_steps() -> Iterator[list[float]]:
    steps_ms, step = [], ZonedFollower.step

    def timed(follower: ZonedFollower, now: Situation, elapsed_s: float) -> Twist | None:
        began_s = time.thread_time()
        twist = step(follower, now, elapsed_s)
        steps_ms.append(1000 * (time.thread_time() - began_s))
        return twist

    with patch.object(ZonedFollower, "step", timed):
        yield steps_ms


def _drive(world: Path | str, people: int, goals: int, algorithm: str) -> list[Outcome]:
    nodes = {"camera": {"enabled": False}, "controller": {"params": {"algorithm": algorithm}}}
    settings = {"world": str(world), "people": people, "start": "random", "steps": [{"go_to": "random"}]}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "scenario.yaml").write_text(json.dumps(settings | {"changes": {"nodes": nodes}}))
        scenario = load_scenario(scratch)
    return [run_trial(scenario, seed) for seed in range(goals)]
