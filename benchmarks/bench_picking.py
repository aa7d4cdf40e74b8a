"""The six table tasks on the three arms, and the time that a grasp and its path take to plan."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measure
from zenrig.core.arm.grasps import BoxGrasps
from zenrig.core.arm.picking import plan_pick
from zenrig.core.arm.sieve import Situation
from zenrig.core.messages.perception import Thing
from zenrig.core.space import Block
from zenrig.core.table import Item
from zenrig.tools.scenarios.file import Scenario, load_scenario
from zenrig.tools.scenarios.trial import draw_layout, run_trial

ARMS = ("so101", "mycobot280", "rebot")
TASKS = ("lift", "place", "push", "stack", "tray", "sort")
SEEDS = range(int(os.environ.get("ZENRIG_SEEDS", 100)))


def run(data: Path) -> Iterator[Measure]:
    for arm in ARMS:
        plan_ms = 1000 * statistics.median(_plan_times_s(load_scenario(f"{arm}-sort")))
        yield Measure(f"{arm}: grasp and path plan among 7 things, median", plan_ms, "ms", 5)
        outcomes = []
        for task in TASKS:
            scenario = load_scenario(f"{arm}-{task}")
            outcomes += (runs := [run_trial(scenario, seed) for seed in SEEDS])
            succeeded = 100 * sum(run.success for run in runs) / len(runs)
            yield Measure(f"`{arm}-{task}`, {len(runs)} layouts: succeeded", succeeded, "%", 99, True)
        speed = sum(run.sim_time_s for run in outcomes) / sum(run.wall_time_s for run in outcomes)
        yield Measure(f"{arm}: those episodes against real time", speed, "×", 10, True)


def _plan_times_s(scenario: Scenario) -> Iterator[float]:
    """From a box to checked paths from home, down to each cube and up again."""
    for seed in SEEDS:
        setup = draw_layout(scenario, seed)[0]
        arm, things = setup.arm, tuple(_thing(*numbered) for numbered in enumerate(setup.world.scene.items))
        now = Situation(arm, np.array(arm.spec.home_rad, float), 0.0, things, np.random.default_rng(seed))
        for thing in things:
            if thing.label == "box":
                began_s = time.perf_counter()
                plan_pick(now, thing, BoxGrasps().propose(thing, arm))
                yield time.perf_counter() - began_s


def _thing(id: int, item: Item) -> Thing:
    x_m, y_m, yaw_rad = item.pose or (0, 0, 0)
    block = Block(centre_m=(x_m, y_m, item.size_m[2] / 2), size_m=item.size_m, yaw_rad=yaw_rad)
    return Thing(id=id, label=item.shape, colour=item.colour, block=block, state="seen", seen_s=0)
