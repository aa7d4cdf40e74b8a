"""The map as the localizer sees it: distances to the surfaces that a lidar can hit."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..geometry import Pose2
from ..kernels.distance import cells_to_nearest
from .grid import FREE, OCCUPIED, Grid

_BORDER_M = 0.5
_LATTICE_M = 0.2
_LATTICE_WIDTH_M = 0.25  # of the lattice's likelihood: it covers the step in position and in yaw


class Lattice(NamedTuple):
    """A coarse copy of the map in bytes, which the global search sweeps."""

    step_m: float
    likelihood: np.ndarray
    free: np.ndarray


@dataclass(frozen=True, eq=False)
class Surfaces:
    """A surface is wherever free space ends, be it at a wall, at unknown cells or at the map's edge.

    The field frame has its origin at the centre of cell (0, 0) of `distance_m`.
    """

    distance_m: np.ndarray  # float32; negative inside the solid
    occupied: np.ndarray
    cell_m: float
    map_from_field: Pose2
    field_from_map: Pose2

    @cached_property
    def lattice(self) -> Lattice:
        stride = max(round(_LATTICE_M / self.cell_m), 1)
        width_m = max(_LATTICE_WIDTH_M, self.cell_m)
        to_surface_m = self.distance_m[::stride, ::stride]
        to_wall_m = cells_to_nearest(self.occupied)[::stride, ::stride].clip(max=1e4) * self.cell_m
        # The fringes that stray beams leave in a SLAM map are all edge, and would fit any scan.
        likelihood = np.maximum(
            255 * np.exp(-0.5 * np.square(to_wall_m / width_m)),
            128 * np.exp(-0.5 * np.square(to_surface_m / width_m)),
        )
        return Lattice(stride * self.cell_m, likelihood.astype(np.uint8), (to_surface_m > 0).astype(np.uint8))


@lru_cache(maxsize=2)
def surfaces_of(grid: Grid) -> Surfaces:
    cell_m = grid.resolution_m
    border = min(max(round(_BORDER_M / cell_m), 2), 32)
    free = np.pad(grid.cells == FREE, border)
    distance_m = cells_to_nearest(~free)
    distance_m -= cells_to_nearest(free)
    # Those distances run between centres, and the boundary lies half a cell short of that.
    distance_m += np.float32(0.5)
    distance_m -= free
    distance_m *= np.float32(cell_m)
    corner_m = (0.5 - border) * cell_m
    map_from_field = grid.map_from_grid @ Pose2(corner_m, corner_m)
    occupied = np.pad(grid.cells == OCCUPIED, border)
    return Surfaces(distance_m, occupied, cell_m, map_from_field, map_from_field.inverse())
