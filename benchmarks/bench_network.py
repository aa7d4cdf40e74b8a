"""A rover on two hosts in network namespaces: partitions, loss and delay, the clock and the round trip."""

import math
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bad_network import BadNetwork, Unavailable
from harness import Measure
from machines import SplitRover
from zenrig.core.errors import GoalFailed

PARTITIONS, CUT_GOALS, POOR_GOALS = 20, 5, 6
LOSS, DELAY_S = 0.02, 0.025  # each way
PLACES: tuple[Any, ...] = ("kitchen", [2.6, 2.2, 0.0])


def run(data: Path) -> Iterator[Measure]:
    try:
        yield from _trial()
    except Unavailable as reason:
        sys.exit(f"network: {reason}")


def _trial() -> Iterator[Measure]:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, BadNetwork() as network:
        with SplitRover(folder, network) as rover:
            yield from _clock(rover, "clean link", 5, 2)
            network.loss, network.delay_s = LOSS, DELAY_S
            yield from _clock(rover, "poor link", 100, 30)

            cuts = [
                rover.partition(rng.uniform(1, 6 if n % 3 else 1.5), 0.3 * (-1) ** n)
                for n in range(PARTITIONS)
            ]
            yield Measure(
                f"{PARTITIONS} cuts while driving: braking, worst", max(c.braking_s for c in cuts), "s", 0.5
            )
            yield Measure("Standing, from 0.3 m/s, worst", max(c.standing_s for c in cuts), "s", 1)
            refused, old = sum(c.refused for c in cuts), sum(c.old_orders for c in cuts)
            yield Measure(f"Old orders let in, with {refused} late messages refused", old, "orders", 0)
            yield Measure("E-stops lost to an old reset", sum(not c.latched for c in cuts), "e-stops", 0)
            yield Measure("Ready again after the link returns, worst", max(c.back_s for c in cuts), "s", 5)

            arrived = 0
            for number in range(POOR_GOALS):
                with suppress(GoalFailed):
                    arrived += bool(rover.robot.go_to(PLACES[number % 2]))
            yield Measure(
                f"Goals reached over the poor link, of {POOR_GOALS}", arrived, "goals", POOR_GOALS, True
            )
            stops_s = [_cut_a_goal(rover) for _ in range(CUT_GOALS)]
            yield Measure(
                f"{CUT_GOALS} cuts from the planner: goal failed and standing, worst", max(stops_s), "s", 2
            )
        verified = [rover.base.json("replay", recording, "--verify") for recording in rover.recordings]
        whole = sum(each["complete"] for each in verified)
        yield Measure("Hosts whose own recording verifies whole", whole, "hosts", 2, True)


def _clock(rover: SplitRover, link: str, trip_ms: float, error_ms: float) -> Iterator[Measure]:
    reports = []
    for _ in range(40):
        time.sleep(0.25)
        reports.append(rover.laptop.status()["network"])
    known = [report for report in reports if report["round_trip_s"]]
    trip_s = statistics.median(report["round_trip_s"] for report in known)
    error_s = max(abs(report["offset_s"] - rover.offset_s) for report in known)
    yield Measure(f"Round trip over TLS, {link}, median", trip_s * 1e3, "ms", trip_ms)
    yield Measure(
        f"Error of a {-rover.offset_s:,} s clock offset, {link}, worst", error_s * 1e3, "ms", error_ms
    )


def _cut_a_goal(rover: SplitRover) -> float:
    with suppress(GoalFailed):
        rover.robot.go_to(PLACES[1])
    reason, stop_s = rover.cut_a_goal(PLACES[0])
    rover.heal()
    return stop_s if "host laptop is lost" in reason else math.inf
