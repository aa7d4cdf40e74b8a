"""Planning, arriving and the gate of the three arms, in made scenes and zenrig's own simulator."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from arm_motions import ARMS, DOWN, FAULTS, MOTION_NODES, assault, model_of, pick_among_posts
from arm_rig import ArmRig
from harness import Measure, require
from zenrig.core.arm.planning import NoPlan, plan
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Move, Step

SCENES, PLACES, EPISODES = 200, 30, 40


def run(data: Path) -> Iterator[Measure]:
    for robot in ARMS:
        times_ms = _planning_ms(robot)
        what = f"{robot}: median time to plan approach, descent and lift among two posts"
        yield Measure(f"{what}, {len(times_ms)} of {SCENES} scenes", float(np.median(times_ms)), "ms", 5)
        what = f"{robot}: median true miss of a precise move, {PLACES} places"
        yield Measure(what, float(np.median(_misses_mm(robot))), "mm", 1)
    passed = bad = 0
    for robot in ARMS:
        for seed in range(EPISODES):
            count, wrong, _ = assault(robot, seed, np.random.default_rng(seed).choice(FAULTS, 8).tolist())
            passed, bad = passed + count, bad + len(wrong)
    yield Measure(
        f"Setpoints that break a rule, of {passed:,} passed from random and faulty streams", bad, "", 0
    )


def _planning_ms(robot: str) -> list[float]:
    model, rng, times_ms = model_of(robot), np.random.default_rng(0), []
    for _ in range(SCENES):
        steps, things = pick_among_posts(robot, rng)
        began_s = time.process_time()
        with suppress(NoPlan):
            plan(model, model.spec.home_rad, 0.04, steps, things, rng)
            times_ms.append(1000 * (time.process_time() - began_s))
    require(len(times_ms) > 0.9 * SCENES, f"{robot} planned only {len(times_ms)} of {SCENES} scenes")
    return times_ms


def _misses_mm(robot: str) -> list[float]:
    rig, rng, misses_mm = ArmRig(robot, nodes=MOTION_NODES), np.random.default_rng(0), []
    for place_m in rng.uniform((ARMS[robot] - 0.05, -0.1, 0.03), (ARMS[robot], 0.1, 0.06), (PLACES, 3)):
        rig.call(topics.MOVE, Move(steps=(Step(xyz_m=place_m.tolist(), approach=DOWN, precise=True),)))
        misses_mm.append(1000 * float(np.linalg.norm(rig.tool_pose()[:3, 3] - place_m)))
    return misses_mm
