import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sweep_oracle import clearances_along, fastest_mps
from zenrig.core.body import Body
from zenrig.core.safety.sweep import STILL, Twist, corner_speed_mps, free_travel_m, nearest

ROVER = Body(length_m=0.4, width_m=0.32)
bodies = st.builds(
    Body, length_m=st.floats(0.3, 1), width_m=st.floats(0.2, 0.8), centre_ahead_m=st.floats(-0.1, 0.1)
)
twists = st.builds(Twist, st.integers(-10, 10).map(lambda n: n / 10), st.floats(-2, 2)).filter(
    lambda twist: abs(twist[0]) + abs(twist[1]) > 1e-6
)


@given(bodies, twists, st.integers(0, 10**6), st.floats(0.01, 0.1))
def test_free_travel_ends_where_brute_force_meets_the_margin(body, twist, seed, margin_m):
    points = np.random.default_rng(seed).uniform(-1.5, 1.5, (12, 2))
    points = points[[clearances_along(body, point[None], twist, 0)[0] > margin_m + 0.01 for point in points]]
    start_m = clearances_along(body, points, twist, 0)[0]
    travel_m = free_travel_m(body, points, twist, margin_m, 1.5)
    assert corner_speed_mps(body, twist) == pytest.approx(fastest_mps(body, twist))
    assert nearest(body, points)[0] == pytest.approx(start_m)
    assert clearances_along(body, points, twist, travel_m).min() >= margin_m - 0.002
    assert travel_m == 1.5 or clearances_along(body, points, twist, travel_m + 0.004)[-1] <= margin_m + 1e-4


@pytest.mark.parametrize(
    ("twist", "leaves"),
    [((-1, 0), True), ((-1, 0.5), True), ((1, 0), False), ((0, 1), False), ((0, -1), False)],
)
def test_a_body_within_the_margin_may_only_leave(twist, leaves):
    wall = np.column_stack((np.full(200, 0.23), np.linspace(-1, 1, 200)))
    assert free_travel_m(ROVER, wall, Twist(*twist), 0.065, 1.0) == (1.0 if leaves else 0.0)


def test_a_body_alongside_a_wall_may_steer_off_it_but_not_into_it():
    wall = np.column_stack((np.linspace(-2, 2, 800), np.full(800, 0.19)))
    assert free_travel_m(ROVER, wall, Twist(1, -0.3), 0.065, 1.0) == 1.0
    assert free_travel_m(ROVER, wall, Twist(1, 0.01), 0.065, 1.0) == 0.0
    assert free_travel_m(ROVER, wall, Twist(1, -3), 0.065, 1.0) == 0.0  # the tail would swing into it


def test_nothing_blocks_a_still_body_or_one_without_obstacles():
    assert free_travel_m(ROVER, np.array([[0.21, 0]]), STILL, 0.1, 1.0) == 1.0
    assert free_travel_m(ROVER, np.zeros((0, 2)), Twist(1, 1), 0.1, 1.0) == 1.0
    assert nearest(ROVER, np.zeros((0, 2))) == (math.inf, -1)


@pytest.mark.parametrize(
    ("shape", "linear_mps", "horizon_m"),
    [((3,), 1, 1), ((3, 1), 1, 1), ((3, 2), math.nan, 1), ((3, 2), 1, 1e9)],
)
def test_bad_arguments_are_refused(shape, linear_mps, horizon_m):
    with pytest.raises(ValueError, match="must"):
        free_travel_m(ROVER, np.ones(shape), Twist(linear_mps, 0), 0.1, horizon_m)


@pytest.mark.parametrize("horizon_m", [0.0, 100.0])
def test_the_horizon_is_up_to_a_hundred_metres(horizon_m):
    assert free_travel_m(ROVER, np.zeros((0, 2)), Twist(1, 0), 0.1, horizon_m) == horizon_m


@pytest.mark.parametrize(
    ("twist", "margin_m", "horizon_m"), [((1, 0), 0, -0.01), ((1, 0), 0, 100.01), ((1, 0), math.inf, 1)]
)
def test_a_bad_margin_or_horizon_is_refused(twist, margin_m, horizon_m):
    with pytest.raises(ValueError, match="must"):
        free_travel_m(ROVER, np.ones((1, 2)), Twist(*twist), margin_m, horizon_m)


def test_a_turn_in_place_is_measured_along_the_path_of_a_corner():
    radius_m, turn_rad = math.hypot(0.2, 0.16), math.acos(0.16 / 0.22)
    travel_m = free_travel_m(ROVER, np.array([(0, 0.22)]), Twist(0, 0.5), 0.0, 1.0)
    assert travel_m == pytest.approx(radius_m * turn_rad, abs=0.004)
