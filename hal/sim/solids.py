"""How far it is to what is solid: cells that are not free, the map's edge, and cylinders."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.body import Body
from ...core.geometry import Pose2
from ...core.kernels.raycast import body_gap, cast_fan, disc_gap
from ...core.nav.grid import Grid

Cylinder = tuple[float, float, float]  # x, y and radius in metres


def cast_rays(
    grid: Grid, cylinders: Sequence[Cylinder], first_ray: Pose2, step_rad: float, rays: int, reach_m: float
) -> np.ndarray:
    """The exact ranges of a fan of rays in the map frame; inf from `reach_m` on."""
    cell_m, grid_from_map = grid.resolution_m, grid.grid_from_map
    x_m, y_m, first_rad = grid_from_map @ first_ray
    discs = [(*(grid_from_map @ Pose2(x, y))[:2], radius) for x, y, radius in cylinders]
    discs_in_cells, ranges = np.array(discs, float).reshape(-1, 3) / cell_m, np.zeros(rays)
    cast_fan(
        grid.cells, discs_in_cells, x_m / cell_m, y_m / cell_m, first_rad, step_rad, reach_m / cell_m, ranges
    )
    return ranges * cell_m


def gap_to_map_m(grid: Grid, body: Body, pose: Pose2, reach_m: float) -> float:
    """From the body to the nearest solid cell, at most `reach_m`; negative where they overlap."""
    x_m, y_m, yaw_rad = grid.grid_from_map @ pose
    cell_m = grid.resolution_m
    return body_gap(grid.cells, cell_m, x_m / cell_m, y_m / cell_m, yaw_rad, body.shape, reach_m)


def gap_to_cylinder_m(body: Body, pose: Pose2, cylinder: Cylinder) -> float:
    """From the body to a cylinder; negative where they overlap."""
    east_m, north_m = cylinder[0] - pose.x_m, cylinder[1] - pose.y_m
    cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    return disc_gap(body.shape, cos * east_m + sin * north_m, cos * north_m - sin * east_m, cylinder[2])
