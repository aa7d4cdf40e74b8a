import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from routes import ROVER, finish, length_m
from scipy import ndimage
from zenrig.core.body import Body
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.kernels.astar import astar
from zenrig.core.nav.costmap import Costmap
from zenrig.core.nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from zenrig.core.nav.layers import costmap_for
from zenrig.core.nav.planning import plan
from zenrig.core.nav.searches import coarse_route, search_astar
from zenrig.core.world import SpeedZone

seeds = st.integers(0, 10**6)
quick = settings(max_examples=15, derandomize=True, deadline=None)


def scattered(rng, shape, share, value=FREE):
    return Grid(np.where(rng.random(shape) < share, OCCUPIED, value).astype(np.int8), 0.05)


@quick
@given(seeds)
def test_marks_are_inflated_by_their_exact_distance_and_leave_no_trace(seed):
    rng = np.random.default_rng(seed)
    grid = scattered(rng, rng.integers(20, 90, 2), 0.001)
    costmap, fresh = Costmap(grid, ROVER, 0.07), Costmap(grid, ROVER, 0.07)
    points = rng.uniform(-20, 100, (12, 2))
    for kept in (points[:8], points[5:], points[7:9]):
        costmap.mark(kept)
    fresh.mark(points[7:9])
    centres = np.stack(np.indices(grid.cells.shape)[::-1], axis=-1) + 0.5
    exact_m = np.linalg.norm(centres[:, :, None] - points[7:9], axis=-1).min(axis=-1) * 0.05
    expected_m = np.minimum(np.minimum(exact_m, costmap.static_m), costmap.roomy_m)
    assert np.minimum(costmap.room_m, costmap.roomy_m) == pytest.approx(expected_m, abs=1e-4)
    assert np.array_equal(costmap.weights, fresh.weights)


@quick
@given(seeds)
def test_a_revised_map_costs_what_a_new_one_would(seed):
    rng = np.random.default_rng(seed)
    grid = scattered(rng, (100, 130), 0.002, UNKNOWN)
    cells, (row, column) = grid.cells.copy(), rng.integers(0, 95, 2)
    cells[row : row + 30, column : column + 20] = scattered(rng, grid.cells.shape, 0.005).cells[
        row : row + 30, :20
    ]
    revised, new = (Costmap(Grid(each, 0.05), ROVER, 0.07, growing=True) for each in (grid.cells, cells))
    list(revised.refresh())
    revised.revise(cells)
    list(revised.refresh()), list(new.refresh())
    assert np.array_equal(revised.weights, new.weights)
    assert all(map(np.array_equal, revised.tiles(), new.tiles()))


@quick
@given(seeds, st.sampled_from([(ROVER, 0.07, 0.005), (Body(length_m=0.01, width_m=0.01), 0.01, 0.38)]))
def test_the_search_joins_just_the_cells_that_connect(seed, case):
    rng, (body, margin_m, share) = np.random.default_rng(seed), case
    costmap = Costmap(scattered(rng, rng.integers(40, 150, 2), share), body, margin_m)
    costmap.mark(rng.uniform(0, 150, (10, 2)))
    passable = costmap.weights[1:-1, 1:-1] > 0
    regions = ndimage.label(passable)[0]
    for start, goal in rng.choice(np.argwhere(passable), (10, 2)).tolist():
        start, goal, cells = tuple(start), tuple(goal), []
        if len(nodes := coarse_route(costmap, start, goal)):
            try:
                cells = finish(search_astar(costmap, start, goal, nodes, rng))[:, ::-1].astype(int)
            except GoalFailed:
                continue
            assert passable[tuple(cells.T)].all()
            assert np.abs(np.diff(cells, axis=0)).max(initial=0) <= 1
            assert (tuple(cells[0]), tuple(cells[-1])) == (start, goal)
        assert bool(len(cells)) == (regions[start] == regions[goal])


@pytest.mark.parametrize("seed", range(3))
def test_a_long_route_costs_little_more_than_the_cheapest(seed):
    rng = np.random.default_rng(seed)
    grid = scattered(rng, (900, 900), 0.0004)
    grid.cells[:40, :40] = grid.cells[-40:, -40:] = FREE
    costmap = Costmap(grid, ROVER, 0.07)
    weights, ends = costmap.weights[1:-1, 1:-1], ((20, 20), (880, 880))

    def cost(cells):
        return np.hypot(*np.diff(cells, axis=0).T) @ weights[tuple(cells[1:].T)]

    found = finish(search_astar(costmap, *ends, coarse_route(costmap, *ends), rng))[:, ::-1].astype(int)
    assert cost(found) < 1.08 * cost(astar(weights == 0, *ends, np.maximum(weights, 1)))


@pytest.mark.parametrize("turn_rad", [0.0, 0.4, math.pi / 4])
@pytest.mark.parametrize("shift_m", [0.0, 0.013, 0.025])
@pytest.mark.parametrize(("gap_m", "passes"), [(0.48, True), (0.43, False)])
def test_a_gap_between_marks_is_judged_finer_than_the_cells(turn_rad, shift_m, gap_m, passes):
    costmap, frame = costmap_for(box_world(6, 6).site.grid, ROVER).copy(), Pose2(3, 3 + shift_m, turn_rad)
    along_m = np.arange(gap_m / 2, 5, 0.04)
    costmap.mark(costmap.to_cells(frame.apply(np.outer(np.r_[along_m, -along_m], (0, 1)))))
    slices = plan(costmap, frame @ Pose2(-1.5, 0.3), (frame @ Pose2(1.5, 0))[:2], "astar", None)
    if passes:
        crossing = frame.inverse().apply(finish(slices).poses[:, :2])
        assert abs(crossing[np.abs(crossing[:, 0]).argmin(), 1]) < 0.02
    else:
        with pytest.raises(GoalFailed, match="unreachable"):
            finish(slices)


@pytest.mark.parametrize(("limit_mps", "goes_round"), [(0.2, True), (0.85, False)])
def test_a_slow_zone_is_avoided_when_that_is_quicker(limit_mps, goes_round):
    zone = SpeedZone(outline=((3, 0), (7, 0), (7, 4), (3, 4)), max_speed_mps=limit_mps)
    costmap = costmap_for(box_world(10, 6).site.grid, ROVER, speed_zones=(zone,)).copy()
    points = finish(plan(costmap, Pose2(1, 1), (9, 1), "astar", None)).points_m
    assert (length_m(points) > 10) == goes_round
    assert (points[(points[:, 0] > 3) & (points[:, 0] < 7), 1] > 4.25).all() == goes_round
