import math

import numpy as np
import pytest
from mapping_trials import corridors, route, run, simulated
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.slam.slam import Slam


def gap_m(result, log):
    """How far the end is from where it should be, seen from the first pass of that place."""
    first = min(range(len(log.truths) // 3), key=lambda index: log.truths[index].distance_to(log.truths[-1]))
    true = log.truths[first].inverse() @ log.truths[-1]
    return (result.poses[first].inverse() @ result.poses[-1]).distance_to(true)


@pytest.mark.parametrize("doors", [{}, {"doors_every_m": 7}, {"doors_every_m": 4, "regular": True}])
def test_a_long_loop_closes_whatever_its_corridors_look_like(doors):
    grid, corners = corridors(60, 40, **doors)
    log = simulated(grid, route([*corners, *corners[:2], (60, 8)], 1.0), drift=2, noise_m=0.02)
    result = run(log)
    assert result.slam.closures and not result.false_links
    assert gap_m(result, log) < 0.3 and result.rmse_m < 0.6


def test_a_corridor_beside_one_just_like_it_stays_apart():
    cells = np.full((200, 900), OCCUPIED, np.int8)
    cells[20:60, 20:880] = cells[100:140, 20:880] = cells[20:140, 840:880] = FREE
    log = simulated(
        Grid(cells, 0.05),
        route([(3, 2), (43, 2), (43, 6), (3, 6)], 0.5),
        drift=2,
        span_rad=math.tau,
        beams=360,
    )
    result = run(log, Slam(log.truths[0]))
    assert not result.false_links and result.poses[-1].y_m == pytest.approx(6, abs=0.4)


def test_a_robot_that_comes_back_into_an_earlier_map_is_tied_to_it():
    grid, corners = corridors(50, 30, doors_every_m=6)
    everywhere = {"span_rad": math.tau, "beams": 360, "range_m": 10.0}
    prior = run(
        simulated(grid, route([(0, 12), *corners[:2]], 0.5), drift=0, **everywhere),
        Slam(Pose2(0, 12, -math.pi / 2)),
    ).slam.grid()
    log = simulated(
        grid, route([(40, 0), *corners[1:], corners[0], (8, 0)], 0.5), drift=3, seed=1, **everywhere
    )
    result = run(log, Slam(log.truths[0], prior))
    assert result.poses[-1].distance_to(log.truths[-1]) < 0.15
