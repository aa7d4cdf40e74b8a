"""The BARN worlds, driven by the jackal with no map, in our own simulator."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import Measure
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.nav.ros_map import save_ros_map
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Outcome, run_trial

CELL_M, PITCH_M = 0.015, 0.15
FIRST_CYLINDER_M = (-4.425, 0.075)
OPEN_M = 10.5  # of empty floor beside and beyond the cylinders, so that the map's edge is no landmark
TOP_SPEED_MPS = 2.0


class Attempt(NamedTuple):
    outcome: Outcome
    score: float


def run(data: Path) -> Iterator[Measure]:
    barn = read_barn(data)
    attempts = [attempt(barn, world, seed=world["id"]) for world in barn["worlds"]]
    success = 100 * statistics.mean(each.outcome.success for each in attempts)
    yield Measure(f"BARN, {len(attempts)} worlds: success", success, "%", 99, True)
    yield Measure("The same: contacts", sum(each.outcome.contacts for each in attempts), "", 0)
    yield Measure("The same: score, of 0.5", statistics.mean(each.score for each in attempts), "", 0.48, True)


def read_barn(data: Path) -> dict[str, Any]:
    return json.loads((data / "barn/worlds.json").read_text())


def attempt(
    barn: dict[str, Any],
    world: dict[str, Any],
    seed: int,
    cell_m: float = CELL_M,
    algorithm: str = "predictive",
) -> Attempt:
    """The clock stops within the goal's radius, as in BARN. Success also needs the rest of the drive."""
    settings = {
        "robot": "jackal",
        "changes": {"nodes": {"controller": {"params": {"algorithm": algorithm}}}},
        "world": "map.yaml",
        "known_map": False,
        "start": barn["start"],
        "timeout_s": barn["timeout_s"],
        "steps": [{"go_to": barn["goal"]}],
        "success": {
            "near": barn["goal"],
            **dict.fromkeys(("within_m", "goal_within_m"), barn["goal_radius_m"]),
        },
    }
    with tempfile.TemporaryDirectory() as scratch:
        save_ros_map(_draw(world["rows"], barn["cylinder_radius_m"], cell_m), Path(scratch, "map.yaml"))
        Path(scratch, "scenario.yaml").write_text(json.dumps(settings))
        outcome = run_trial(load_scenario(scratch), seed)
    if not outcome.success or outcome.near_at_s is None:
        return Attempt(outcome, 0.0)
    best_s = world["path_length_m"] / TOP_SPEED_MPS
    return Attempt(outcome, best_s / min(max(outcome.near_at_s, 2 * best_s), 8 * best_s))


def _draw(rows: list[str], radius_m: float, cell_m: float) -> Grid:
    across_m = np.arange(cell_m / 2, PITCH_M, cell_m) - PITCH_M / 2
    disc = np.hypot(across_m, across_m[:, None]) <= radius_m
    solid = np.kron([[mark == "#" for mark in row] for row in rows], disc)
    spare = round(OPEN_M / cell_m)
    cells = np.where(np.pad(solid, ((0, spare + spare // 3), (spare, spare))), OCCUPIED, FREE)
    x_m, y_m = np.subtract(FIRST_CYLINDER_M, PITCH_M / 2).tolist()
    return Grid(cells.astype(np.int8), cell_m, Pose2(x_m - OPEN_M, y_m))
