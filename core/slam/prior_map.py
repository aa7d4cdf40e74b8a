"""An earlier map as scans, cast from a lattice of viewpoints, so that it is matched as keyframes are."""

import math
from collections.abc import Iterator

import numpy as np

from ..geometry import Pose2
from ..kernels.distance import cells_to_nearest
from ..kernels.raycast import cast_fan
from ..messages.sensors import LaserScan
from ..nav.grid import FREE, OCCUPIED, Grid
from .sweep import Sweep

BLOCK_M = 2.0  # each square of this side has one viewpoint
MIN_CLEARANCE_M = 0.15
BEAMS, RANGE_M = 720, 15.0


class PriorMap:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._side = max(round(BLOCK_M / grid.resolution_m), 1)
        self._visited = np.zeros(-(-np.array(grid.cells.shape) // self._side), bool)

    def new_viewpoints(self, around: Pose2, radius_m: float) -> Iterator[Pose2]:
        """Those within about this radius that no earlier call gave."""
        grid, side = self._grid, self._side
        centre = grid.in_cells(np.array(around[:2]))[::-1] / side
        low, high = (
            np.clip(centre + sign * radius_m / BLOCK_M, 0, self._visited.shape).round().astype(int)
            for sign in (-1, 1)
        )
        visited = self._visited[low[0] : high[0], low[1] : high[1]]
        corners = (np.argwhere(~visited) + low) * side
        visited[:] = True
        for row, column in corners.tolist():
            free = grid.cells[row : row + side, column : column + side] == FREE
            if free.any():
                clearance = cells_to_nearest(~np.pad(free, 1))[1:-1, 1:-1]
                if clearance.max() * grid.resolution_m >= MIN_CLEARANCE_M:
                    cell = np.add(divmod(int(clearance.argmax()), free.shape[1]), (row, column))
                    x_m, y_m = grid.centres(cell).tolist()
                    yield Pose2(x_m, y_m, grid.map_from_grid.yaw_rad)

    def sweep_from(self, viewpoint: Pose2) -> Sweep:
        grid, step_rad = self._grid, math.tau / BEAMS
        eye, ranges = grid.in_cells(np.array(viewpoint[:2])), np.zeros(BEAMS)
        cast_fan(
            grid.cells, np.empty((0, 3)), eye[0], eye[1], 0.0, step_rad, RANGE_M / grid.resolution_m, ranges
        )
        directions = np.exp(1j * step_rad * np.arange(BEAMS)).view(float).reshape(-1, 2)
        ends = np.floor(eye + directions * (np.nan_to_num(ranges, posinf=0.0)[:, None] + 1e-6)).astype(int)
        columns, rows = ends.clip(0, np.subtract(grid.cells.shape[::-1], 1)).T
        # The surface runs through the middle of its cells. A ray that ends at unknown ones says nothing.
        centred = ((ends + 0.5 - eye) * directions).sum(axis=1)
        ranges_m = np.where(grid.cells[rows, columns] == OCCUPIED, centred * grid.resolution_m, np.nan)
        return Sweep(
            LaserScan(angle_min_rad=0.0, angle_step_rad=step_rad, range_max_m=2 * RANGE_M, ranges_m=ranges_m)
        )
