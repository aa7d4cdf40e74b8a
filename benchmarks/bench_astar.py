"""A* against pyastar2d, which counts a diagonal as 1 and cuts corners, so its routes are not the shortest."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pyastar2d
from harness import OURS, Race, race, require
from zenrig import astar
from zenrig.core.nav.grid import FREE
from zenrig.core.nav.ros_map import load_ros_map

MOVINGAI = ("64room_000", "Berlin_0_256", "den520d", "maze512-4-0", "random512-25-0")
ROS_MAPS = ("tb3_sandbox", "depot", "warehouse", "100by100_20")
PROBLEMS = 24


def run(data: Path) -> Iterator[Race]:
    rng = np.random.default_rng(7)
    grids = {name: load_ros_map(data / "maps" / f"{name}.yaml") for name in ROS_MAPS}
    for name in MOVINGAI:
        lines = (data / "grids" / f"{name}.map").read_text().splitlines()[4:]
        table = np.loadtxt(data / "grids" / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
        table = table[:: len(table) // PROBLEMS]  # they are sorted by length
        ends = table[:, [[1, 0], [3, 2]]].astype(int).tolist()
        yield _race(f"{name}, real", ~np.isin([list(line) for line in lines], list(".GS")), ends, table[:, 4])
    for name, grid in grids.items():
        yield _race(f"{name}, real", grid.cells != FREE, _ends(grid.cells != FREE, rng))
    made = {f"{side}×{side}, made": rng.random((side, side)) < 0.1 for side in (100, 2000)}
    for case, blocked in made.items():
        yield _race(f"10% noise, {case}", blocked, _ends(blocked, rng))

    for name, grid in grids.items():
        # Walls grow by a robot's radius, and costs fall off from there, as in a ROS costmap.
        beyond_m = grid.clearance_m - 0.2
        blocked, costs = beyond_m < 0, (1 + np.floor(25 * np.exp(-3 * beyond_m))).astype(np.float32)
        yield _race(f"{name} inflated, real", blocked, _ends(blocked, rng), costs=costs)
    for case, blocked in made.items():
        costs = rng.uniform(1, 10, blocked.shape).astype(np.float32)
        ends = _ends(blocked, rng)[: PROBLEMS if blocked.size < 10**6 else 8]
        yield _race(f"10% noise, {case}", blocked, ends, costs=costs)


def _ends(blocked: np.ndarray, rng: np.random.Generator) -> list:
    """Random pairs of cells from the largest region."""
    regions = cv2.connectedComponents((~blocked).view(np.uint8), connectivity=4)[1]
    cells = np.argwhere(regions == np.bincount(regions[~blocked]).argmax())
    return cells[rng.integers(len(cells), size=(PROBLEMS, 2))].tolist()


def _race(
    case: str,
    blocked: np.ndarray,
    ends: list,
    optimal: np.ndarray | None = None,
    costs: np.ndarray | None = None,
) -> Race:
    weights = np.where(blocked, np.inf, 1 if costs is None else costs).astype(np.float32)
    contenders = {
        OURS: lambda: [astar(blocked, start, goal, costs) for start, goal in ends],
        "pyastar2d": lambda: [pyastar2d.astar_path(weights, *pair, allow_diagonal=True) for pair in ends],
    }
    ours, theirs = (np.array([_cost(route, weights) for route in call()]) for call in contenders.values())
    require(
        np.isfinite(ours).all() and (ours <= theirs * (1 + 1e-8)).all(), f"{case}: a route is not the best"
    )
    require(optimal is None or np.allclose(ours, optimal, rtol=0, atol=0.011), f"{case}: a length is wrong")
    agreement = "no route is dearer than the peer's" if optimal is None else "the published optimal lengths"
    job, target = ("A* binary", 4) if costs is None else ("A* costs", 3)
    return Race(job, case, race(contenders, len(ends), budget_s=0.5), target, agreement)


def _cost(route: np.ndarray, weights: np.ndarray) -> float:
    """A step that cuts a corner is charged for the way round it, which is infinite if there is none."""
    rows, columns = route.T
    entered = weights[rows[1:], columns[1:]].astype(float)
    beside = np.array((weights[rows[1:], columns[:-1]], weights[rows[:-1], columns[1:]]))
    direct = np.hypot(np.diff(rows), np.diff(columns)) * entered
    return float(np.where(np.isinf(beside).any(axis=0), beside.min(axis=0) + entered, direct).sum())
