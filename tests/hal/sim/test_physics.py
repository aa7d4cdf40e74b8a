import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from zenrig.core.geometry import Pose2
from zenrig.core.robot import load_robot
from zenrig.core.world import Obstacle
from zenrig.hal.sim.physics import Imperfections, Physics
from zenrig.hal.sim.solids import gap_to_cylinder_m, gap_to_map_m

ROVER = load_robot("rover")
PERFECT = Imperfections(radius_error=0, radius_mismatch=0, slip=0, slip_noise=0)


def make(imperfections=None, seed=0, **layout):
    world, rng = box_world(**layout), np.random.default_rng(seed)
    return Physics(ROVER, world.site.grid, world.scene, imperfections or Imperfections(), rng)


def drive(physics, left_mps, right_mps, duration_s):
    for _ in range(round(duration_s / 0.02)):
        physics.command(left_mps / 0.05, right_mps / 0.05)
        physics.advance(0.02)
    return physics.state


def test_unequal_wheels_drive_the_circle_that_geometry_gives():
    physics = make(PERFECT, start=(3.0, 1.0, 0.0))
    centre = (drive(physics, 0.36, 0.64, 1.0).pose @ Pose2(0, 0.5))[:2]
    state = drive(physics, 0.36, 0.64, 2.0)
    assert (state.linear_mps, state.angular_rps) == pytest.approx((0.5, 1.0))
    assert (state.pose @ Pose2(0, 0.5))[:2] == pytest.approx(centre)


@pytest.mark.parametrize("seed", range(5))
def test_braking_is_limited_by_torque_yet_better_than_the_robot_file_promises(seed):
    physics = make(seed=seed)
    before = drive(physics, 1, 1, 1.0).pose
    state = drive(physics, 0, 0, 0.7)
    assert 0.17 < before.distance_to(state.pose) < 0.9 / (2 * ROVER.base.brake_mps2)
    assert state.linear_mps == 0


def test_the_wheels_are_off_by_one_to_two_percent_either_way():
    states = [drive(make(seed=seed), 1, 1, 3.0) for seed in range(12)]
    rolled_m = np.array([0.025 * sum(wheel.angle_rad for wheel in state.wheels) for state in states])
    errors = np.array([state.pose.distance_to((1, 2)) for state in states]) / rolled_m - 1
    assert errors.min() < -0.01 < 0.01 < errors.max()
    assert np.abs(errors) == pytest.approx(0.015, abs=0.01)


def test_the_watchdog_brakes_when_commands_stop():
    physics = make(PERFECT)
    state = drive(physics, 1, 1, 1.0)
    physics.advance(0.28)
    assert state.linear_mps == pytest.approx(1)
    physics.advance(0.04)
    assert state.linear_mps < 0.95
    physics.advance(0.5)
    assert state.linear_mps == 0


def test_a_wall_stops_the_robot_and_each_new_touch_counts_once():
    physics = make(PERFECT, blocks=[(2.0, 0, 2.05, 4)])
    state = drive(physics, 1, 1, 3.0)
    assert (state.pose.x_m, state.contacts) == (pytest.approx(1.8, abs=1e-3), 1)
    drive(physics, -0.3, -0.3, 1.0)
    assert drive(physics, 1, 1, 2.0).contacts == 2


def test_a_corner_touches_a_post_when_the_robot_spins():
    state = drive(make(blocks=[(0.95, 2.2, 1.05, 2.3)]), -0.2, 0.2, 2.0)
    assert state.contacts == 1
    assert 0.1 < state.pose.yaw_rad < 0.5


def test_a_robot_put_down_against_a_wall_can_leave_but_not_go_deeper():
    physics = make(PERFECT)
    physics.put_down(Pose2(0.22, 2.0))
    assert drive(physics, -0.5, -0.5, 0.5).pose.x_m == 0.22
    assert drive(physics, 0.5, 0.5, 1.0).pose.x_m > 0.6


def test_a_walker_waits_short_of_the_body_but_can_be_driven_into():
    physics = make(PERFECT, obstacles=[Obstacle(route=[(3, 2), (0.5, 2)], speed_mps=1.0)])
    state = drive(physics, 0, 0, 4.0)
    assert state.contacts == 0
    assert 0.03 <= state.walkers[0].cylinder[0] - 0.2 - 1.2 <= 0.05 + 1e-9
    assert drive(physics, 0.3, 0.3, 1.0).contacts == 1


@pytest.mark.parametrize(("loop", "end"), [(True, (3, 3)), (False, (5, 3))])
def test_a_walker_starts_on_time_and_loops_or_stays(loop, end):
    physics = make(obstacles=[Obstacle(route=[(3, 3), (5, 3)], speed_mps=1.0, start_s=1.0, loop=loop)])
    assert drive(physics, 0, 0, 0.9).walkers[0].cylinder[:2] == (3, 3)
    assert drive(physics, 0, 0, 4.1).walkers[0].cylinder[:2] == pytest.approx(end, abs=0.07)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(-1e8, 1e8), st.floats(-1e8, 1e8), st.floats(0, 100)), max_size=30))
def test_no_commands_or_stalls_push_the_body_into_anything(commands):
    physics = make(blocks=[(1.5, 0, 1.55, 4)], obstacles=[Obstacle(route=[(1, 1), (1, 3.5)], speed_mps=2.0)])
    for left_rps, right_rps, elapsed_s in commands:
        physics.command(left_rps, right_rps)
        physics.advance(elapsed_s)
        pose = physics.state.pose
        assert pose.x_m < 1.5 and math.isfinite(pose.yaw_rad)
        assert gap_to_map_m(physics.grid, ROVER.body, pose, 0.1) >= 0
        assert gap_to_cylinder_m(ROVER.body, pose, physics.state.walkers[0].cylinder) >= 0
