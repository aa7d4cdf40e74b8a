"""The occupancy grid that the localizer, the planner and the simulator share."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import ORIGIN, Pose2

FREE, OCCUPIED, UNKNOWN = 0, 100, -1


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells, as in ROS: `cells[row, column]`, with columns along x and rows along y.

    The grid frame has its origin at the outer corner of cell (0, 0). A grid never changes, so what is
    derived from it is computed once.
    """

    cells: np.ndarray  # int8, C order: FREE, OCCUPIED or UNKNOWN
    resolution_m: float
    map_from_grid: Pose2 = ORIGIN

    @cached_property
    def grid_from_map(self) -> Pose2:
        return self.map_from_grid.inverse()

    @cached_property
    def clearance_m(self) -> np.ndarray:
        """From each cell's centre to the centre of the nearest cell that is not free (float32).

        Unknown cells and all that lies beyond the edge are not free.
        """
        from ..kernels.distance import cells_to_nearest  # clients have grids in their types, and no numba

        solid = np.pad(self.cells != FREE, 1, constant_values=True)
        return cells_to_nearest(solid)[1:-1, 1:-1] * np.float32(self.resolution_m)

    def cell_at(self, x_m: float, y_m: float) -> tuple[int, int] | None:
        """The (row, column) under a point of the map frame, or None off the map."""
        point = self.grid_from_map @ Pose2(x_m, y_m)
        row, column = math.floor(point.y_m / self.resolution_m), math.floor(point.x_m / self.resolution_m)
        return (row, column) if 0 <= row < self.cells.shape[0] and 0 <= column < self.cells.shape[1] else None

    def centres(self, cells: np.ndarray) -> np.ndarray:
        """The map-frame centres of cells given as (..., 2) rows and columns."""
        return self.map_from_grid.apply((np.asarray(cells)[..., ::-1] + 0.5) * self.resolution_m)

    def in_cells(self, points_m: np.ndarray) -> np.ndarray:
        """Map-frame points of shape (..., 2) as (x, y) in the grid frame, measured in cells."""
        return self.grid_from_map.apply(points_m) / self.resolution_m
