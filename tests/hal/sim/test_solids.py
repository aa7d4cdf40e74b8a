import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.body import Body
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import Grid
from zenrig.hal.sim.solids import cast_rays, gap_to_cylinder_m, gap_to_map_m

BODY = Body(length_m=0.4, width_m=0.3, centre_ahead_m=0.1)
OPEN = Grid(np.zeros((20, 30), np.int8), 0.1)


def random_case(seed):
    """A turned grid of 3 × 2 m with occupied and unknown cells, and a pose in the grid's own frame."""
    rng = np.random.default_rng(seed)
    cells = rng.choice(np.array([0, 100, -1], np.int8), (20, 30), p=[0.97, 0.015, 0.015])
    return Grid(cells, 0.1, Pose2(*rng.uniform(-3, 3, 3))), Pose2(*rng.uniform((0, 0, -4), (3, 2, 4)))


def solid_corners_m(grid):
    """The lower left corner of each solid cell, with a ring of them beyond the edge."""
    return (np.argwhere(np.pad(grid.cells, 1, constant_values=1))[:, ::-1] - 1) * grid.resolution_m


@given(st.integers(0, 2**32))
def test_rays_end_exactly_where_they_first_enter_a_solid_cell(seed):
    grid, pose = random_case(seed)
    low_m = solid_corners_m(grid) - pose[:2]
    for ray, range_m in enumerate(cast_rays(grid, [], grid.map_from_grid @ pose, 0.4, 16, 1.5)):
        direction = np.array((math.cos(pose.yaw_rad + 0.4 * ray), math.sin(pose.yaw_rad + 0.4 * ray)))
        near, far = np.sort((low_m / direction, (low_m + 0.1) / direction), axis=0)
        entry, leave = np.maximum(near.max(axis=1), 0), far.min(axis=1)
        expected_m = entry[entry < leave].min()
        assert range_m == pytest.approx(expected_m if expected_m < 1.5 else math.inf, abs=1e-9)


def test_rays_along_cell_boundaries_reach_the_edge_or_a_cylinder():
    ranges_m = cast_rays(OPEN, [(2.0, 1.15, 0.25)], Pose2(1.0, 1.0), math.pi / 2, 4, 10.0)
    assert ranges_m == pytest.approx([0.8, 1, 1, 1])


@pytest.mark.parametrize("pose", [Pose2(-1e8, 1e8, 1e8), Pose2(3.0, 2.0), Pose2(1e8, 1.0)])
def test_all_is_solid_off_the_map(pose):
    assert not cast_rays(OPEN, [], pose, 1.0, 5, 10.0).any()
    assert gap_to_map_m(OPEN, BODY, pose, 0.1) < 0


@given(st.integers(0, 2**32))
def test_the_gap_is_negative_exactly_when_the_body_overlaps_a_solid_cell(seed):
    grid, pose = random_case(seed)
    outline = pose.apply(np.array([(-0.1, -0.15), (0.3, -0.15), (0.3, 0.15), (-0.1, 0.15)])).astype(
        np.float32
    )
    squares = solid_corners_m(grid)[:, None] + [(0, 0), (0.1, 0), (0.1, 0.1), (0, 0.1)]
    overlaps = any(cv2.intersectConvexConvex(outline, square)[0] > 0 for square in squares.astype(np.float32))
    gap_m = gap_to_map_m(grid, BODY, grid.map_from_grid @ pose, 0.05)
    assert abs(gap_m) < 1e-4 or (gap_m < 0) == overlaps


@pytest.mark.parametrize(
    ("x_m", "y_m", "gap_m"), [(0, 1, 0.6), (0, -1, 0.8), (0.45, 0.7, 0.4), (0.2, 0, -0.05)]
)
def test_a_cylinders_gap_is_measured_from_the_rectangle(x_m, y_m, gap_m):
    assert gap_to_cylinder_m(BODY, Pose2(0, 0, math.pi / 2), (x_m, y_m, 0.1)) == pytest.approx(gap_m)
