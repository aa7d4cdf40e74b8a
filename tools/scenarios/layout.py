"""Starts and goals drawn from the seed."""

import math
from functools import lru_cache

import numpy as np

from ...core.body import Body
from ...core.errors import ConfigError
from ...core.geometry import Pose2
from ...core.nav.costmap import reachable_cells
from ...core.nav.grid import Grid

SPARE_M = 0.1


def random_pose(grid: Grid, body: Body, connected_to: Pose2, rng: np.random.Generator) -> Pose2:
    """Somewhere that the body can turn, joined to `connected_to` by gaps 0.1 m wider than it on each side.

    It asks the map, not the planner, so a place that the planner wrongly refuses counts against it.
    """
    cells = _open_cells(grid, body, connected_to)
    x_m, y_m = grid.centres(np.array(divmod(rng.choice(cells), grid.cells.shape[1])))
    return Pose2(round(float(x_m), 3), round(float(y_m), 3), round(rng.uniform(-math.pi, math.pi), 3))


@lru_cache(maxsize=2)
def _open_cells(grid: Grid, body: Body, connected_to: Pose2) -> np.ndarray:
    roomy = grid.clearance_m - grid.resolution_m / 2 >= body.turning_radius_m + SPARE_M
    cells = np.flatnonzero(roomy & reachable_cells(grid, body, connected_to[:2], SPARE_M))
    if not cells.size:
        raise ConfigError("no place that is joined to the world's start has room for the robot to turn")
    return cells
