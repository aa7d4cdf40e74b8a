"""The six table tasks on the three arms, and the time that a grasp and its path take to plan."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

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
FIRST_SEED = 1000
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ZENRIG_SEEDS", 100)))
MOST_S = 60 * float(os.environ.get("ZENRIG_MINUTES", "inf"))  # no seed is begun after this

_scenario = cache(load_scenario)


def run(data: Path) -> Iterator[Measure]:
    end_s = time.monotonic() + MOST_S
    plans_ms = {arm: 1000 * statistics.median(_plan_times_s(_scenario(f"{arm}-sort"))) for arm in ARMS}
    with ProcessPoolExecutor(2) as pool:
        rounds = [trials for trials in pool.map(partial(_round, end_s), SEEDS) if trials]
    for arm in ARMS:
        for name in (f"{arm}-{task}" for task in TASKS):
            succeeded = 100 * sum(trials[name].success for trials in rounds) / len(rounds)
            yield Measure(
                f"`{name}`, uncalibrated, {len(rounds)} layouts: succeeded", succeeded, "%", 99, True
            )
        own = [trials[f"{arm}-{task}"] for trials in rounds for task in TASKS]
        speed = sum(trial.sim_s for trial in own) / sum(trial.cpu_s for trial in own)
        yield Measure(f"{arm}: those episodes on one core", speed, "× real time", 10, True)
        yield Measure(f"{arm}: grasp and path plan among 7 things, median", plans_ms[arm], "ms", 5)


class _Trial(NamedTuple):
    success: bool
    sim_s: float
    cpu_s: float


def _round(end_s: float, seed: int) -> dict[str, _Trial]:
    """One seed of every scenario."""
    trials = {}
    for name in (f"{arm}-{task}" for arm in ARMS for task in TASKS) if time.monotonic() < end_s else ():
        scenario, began_s = _scenario(name), time.process_time()
        outcome = run_trial(scenario, seed)
        trials[name] = _Trial(outcome.success, outcome.sim_time_s, time.process_time() - began_s)
        if not outcome.success:
            print(f"{name}, seed {seed}: {outcome.reason}", flush=True)
    return trials


def _plan_times_s(scenario: Scenario) -> Iterator[float]:
    """From a box to checked paths from home, down to each cube and up again."""
    for seed in SEEDS:
        setup = draw_layout(scenario, seed)[0]
        arm, things = setup.arm, tuple(_thing(*numbered) for numbered in enumerate(setup.world.scene.items))
        now = Situation(arm, np.array(arm.spec.home_rad, float), 0.0, things, np.random.default_rng(seed))
        for thing in things:
            if thing.label == "box":
                began_s = time.process_time()
                plan_pick(now, thing, BoxGrasps().propose(thing, arm))
                yield time.process_time() - began_s


def _thing(id: int, item: Item) -> Thing:
    x_m, y_m, yaw_rad = item.pose or (0, 0, 0)
    block = Block(centre_m=(x_m, y_m, item.size_m[2] / 2), size_m=item.size_m, yaw_rad=yaw_rad)
    return Thing(id=id, label=item.shape, colour=item.colour, block=block, state="seen", seen_s=0)
