"""The map as the localizer sees it: distances to the surfaces that a lidar can hit."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..geometry import Pose2
from .grid import FREE, OCCUPIED, Grid

_BORDER_M = 0.5
_LATTICE_M = 0.2
_LATTICE_WIDTH_M = 0.25  # of the lattice's likelihood: it covers the step in position and in yaw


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
    lattice_m: float  # the step of the two coarse copies below, which the global search sweeps
    lattice_likelihood: np.ndarray  # uint8
    lattice_free: np.ndarray  # uint8


@lru_cache(maxsize=2)
def surfaces_of(grid: Grid) -> Surfaces:
    cell_m = grid.resolution_m
    border = min(max(round(_BORDER_M / cell_m), 2), 32)
    free = np.pad(grid.cells == FREE, border)
    distance_m = cv2.distanceTransform(free.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    distance_m -= cv2.distanceTransform((~free).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    # Those distances run between centres, and the boundary lies half a cell short of that.
    distance_m += np.float32(0.5)
    distance_m -= free
    distance_m *= np.float32(cell_m)

    stride = max(round(_LATTICE_M / cell_m), 1)
    coarse_m = distance_m[::stride, ::stride]
    likelihood = 255 * np.exp(-0.5 * np.square(coarse_m / max(_LATTICE_WIDTH_M, cell_m)))
    corner_m = (0.5 - border) * cell_m
    map_from_field = grid.map_from_grid @ Pose2(corner_m, corner_m)
    return Surfaces(
        distance_m,
        np.pad(grid.cells == OCCUPIED, border),
        cell_m,
        map_from_field,
        map_from_field.inverse(),
        stride * cell_m,
        likelihood.astype(np.uint8),
        (coarse_m > 0).astype(np.uint8),
    )
