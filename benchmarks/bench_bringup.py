"""`zenrig calibrate base` with every fault at once, from random starts in three worlds; then a goal."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness import Measure
from miswired import MiswiredRig, drawn_faults
from zenrig import GoalFailed, run_scenario
from zenrig.core.body import Body
from zenrig.core.calibration.base_sides import forwards_by_accelerometer, left_by_gyro
from zenrig.core.robot import load_robot
from zenrig.core.world_file import load_world
from zenrig.tools.calibration.base_drive import room_needed_m
from zenrig.tools.scenarios.layout import random_pose

FIRST_SEED = 9000  # nothing was tuned on these
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ZENRIG_SEEDS", 9)))
ROBOTS = ("rover", "ugv", "diffbot")
WORLDS = ("apartment", "flat", "warehouse")
WORST = {
    "radius": ("wheel radius", "%", 1),
    "track": ("track", "%", 1),
    "yaw": ("lidar's yaw", "°", 1),
    "place": ("lidar's place", "mm", 10),
}


def run(data: Path) -> Iterator[Measure]:
    everything = []
    for robot in ROBOTS:
        runs = [trial(robot, seed) for seed in SEEDS]
        done = [each for each in runs if "signs" in each]
        everything += runs
        good = sum(each["signs"] and each["arrived"] for each in done)
        what = f"`{robot}`, all faults at once, {len(SEEDS)} seeds: right signs, then a goal reached"
        yield Measure(what, 100 * good / len(SEEDS), "%", 95, True)
        for key, (name, unit, target) in WORST.items():
            worst = max((each[key] for each in done), default=math.inf)
            yield Measure(f"Those runs: worst error of the {name}", worst, unit, target)
    yield Measure("All runs: contacts while calibrating", sum(e["contacts"] for e in everything), "", 0)
    yield Measure("All runs: the IMU took a wrong side", sum(e["misled"] for e in everything), "", 0)
    yield Measure("All runs: the longest drive", max(e["drive_s"] for e in everything), "s", 180)


def trial(robot: str, seed: int) -> dict[str, Any]:
    """A refused run has no errors, but its contacts and its time count."""
    rng, world = np.random.default_rng(seed), load_world(WORLDS[seed % len(WORLDS)])
    actual, side_m = drawn_faults(robot, rng), 1.4 * room_needed_m(load_robot(robot))
    start = random_pose(world.site.grid, Body(length_m=side_m, width_m=side_m), world.scene.start, rng, ())
    world = replace(world, scene=world.scene.model_copy(update={"start": start, "obstacles": ()}))
    rig = MiswiredRig(robot, {"actual": actual}, world, seed)
    try:
        values = rig.calibrate()
    except GoalFailed as refusal:
        print(f"{robot}, seed {seed}: {refusal}", flush=True)
        return {"misled": False, "contacts": rig.states[-1].contacts, "drive_s": rig.now_s}
    felt = forwards_by_accelerometer(rig.found), left_by_gyro(rig.found)
    changes = {"actual": actual, **values}
    scenario = {"robot": robot, "world": "apartment", "changes": changes, "steps": [{"go_to": "kitchen"}]}
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "goal.yaml").write_text(json.dumps(scenario))
        outcome = run_scenario(file, seed)
    if not outcome.success:
        print(f"{robot}, seed {seed}, once calibrated: {outcome.reason}", flush=True)
    return rig.errors(values) | {
        "arrived": outcome.success,
        "contacts": rig.states[-1].contacts,
        "misled": any(side not in (None, seen) for side, seen in zip(felt, rig.seen, strict=True)),
        "drive_s": rig.now_s,
    }
