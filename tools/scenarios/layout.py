"""Starts and goals drawn from the seed."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ...core.errors import ConfigError
from ...core.geometry import Pose2
from ...core.nav.grid import Grid
from ...core.robot import Body

SPARE_M = 0.1


def random_pose(grid: Grid, body: Body, connected_to: Pose2, rng: np.random.Generator) -> Pose2:
    """Somewhere that the body can turn, joined to `connected_to` by gaps 0.1 m wider than it on each side.

    It asks the map, not the planner, so a place that the planner wrongly refuses counts against it.
    """
    cells = _open_cells(grid, body.half_width_m, body.turning_radius_m, connected_to)
    x_m, y_m = grid.centres(np.array(divmod(rng.choice(cells), grid.cells.shape[1])))
    return Pose2(round(float(x_m), 3), round(float(y_m), 3), round(rng.uniform(-math.pi, math.pi), 3))


@lru_cache(maxsize=2)
def _open_cells(grid: Grid, half_width_m: float, turning_radius_m: float, connected_to: Pose2) -> np.ndarray:
    room_m = grid.clearance_m - grid.resolution_m / 2
    passable = room_m >= half_width_m + SPARE_M
    _, regions = cv2.connectedComponents(passable.view(np.uint8), connectivity=4)
    roomy = np.flatnonzero(room_m >= turning_radius_m + SPARE_M)
    if not roomy.size:
        raise ConfigError("the map has no place with room for the robot to turn")
    row, column = grid.cell_at(connected_to.x_m, connected_to.y_m) or (0, 0)
    rows, columns = np.divmod(roomy, grid.cells.shape[1])
    nearest = roomy[np.argmin((rows - row) ** 2 + (columns - column) ** 2)]
    return roomy[regions.flat[roomy] == (regions[row, column] or regions.flat[nearest])]
