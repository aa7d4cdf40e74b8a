import math

import numpy as np
from drives import hall, scan_from
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.nav.grid import FREE, OCCUPIED
from zenrig.core.slam.drawing import Drawing

POSES = st.builds(Pose2, st.floats(-40, 40), st.floats(-40, 40), st.floats(-4, 4))
SCAN = scan_from(hall().site.grid, Pose2(2.0, 2.0), np.random.default_rng(0), range_max_m=6.0)


def drawn(*history):
    """The grid after one keyframe has stood at each of these poses in turn."""
    drawing = Drawing(None, 0.05)
    drawing.add(0, SCAN, Pose2(0.1, 0.0, 0.2), ORIGIN)
    for pose in history:
        drawing.note_moves(np.array([pose]), pose)
        drawing.catch_up(np.array([pose]), math.inf)
        grid = drawing.occupancy.grid()
    return grid


@settings(derandomize=True, deadline=None, max_examples=15)
@given(POSES, POSES)
def test_a_scan_that_moves_leaves_nothing_behind(first, offset):
    second = first @ offset._replace(x_m=abs(offset.x_m) + 0.1)
    moved, fresh = drawn(first, second), drawn(second)
    assert moved.map_from_grid == fresh.map_from_grid and np.array_equal(moved.cells, fresh.cells)


def test_a_wall_that_sometimes_gives_no_return_stops_the_clear_rays():
    drawing, rng = Drawing(None, 0.05), np.random.default_rng(0)
    for keyframe in range(8):
        scan = scan_from(hall().site.grid, Pose2(2.0, 2.0), rng)
        dark = np.where((np.arange(360) // 30 == 3) & (keyframe % 2 == 0), np.inf, scan.ranges_m)
        drawing.add(keyframe, scan.model_copy(update={"ranges_m": dark.astype(np.float32)}), ORIGIN, ORIGIN)
    drawing.catch_up(np.tile((2.0, 2.0, 0.0), (8, 1)), math.inf)
    grid = drawing.occupancy.grid()
    assert grid.centres(np.argwhere(grid.cells == FREE))[:, 1].min() > -0.1
    assert OCCUPIED in grid.cells[:4, grid.cell_at(2.5, 1.0)[1]]
