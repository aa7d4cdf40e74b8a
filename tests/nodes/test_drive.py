"""The drive node in closed loop with the simulator, judged by the simulator's truth."""

import math

import numpy as np
import pytest
from drive_rig import DriveRig
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from sweep_oracle import true_clearance_m
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.topic import Parcel
from zenrig.core.runtime.node import Node
from zenrig.core.runtime.ports import every
from zenrig.core.world import Obstacle

WIDE = {"body": {"length_m": 0.5, "width_m": 0.4}}
HALL = box_world(14.0, 4.0)


class Controller(Node):
    @every(0.05)
    def steer(self):
        self.publish(topics.CMD_VELOCITY, Velocity(linear_mps=1.0))


def gap_m(rig):
    return true_clearance_m(rig.setup.robot.body, rig.setup.world.site.grid, rig.truth.pose)


def unharmed(rig):
    return rig.truth.contacts == 0 and not any(status.latch for status in rig.statuses) and not rig.rejected


def at_full_speed():
    rig = DriveRig(HALL, extra={"controller": Controller})
    rig.run(1.5)
    assert rig.truth.linear_mps > 0.95
    return rig


def lidar(**params):
    return {"lidar": {"params": params}}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        lidar(beams=453, beam_jitter=3),
        lidar(clockwise=True),
        {"lidar": {"pose": [-0.1, 0.08, math.pi / 2], "upside_down": True}},
        {"lidar": {"pose": [0.15, 0.0, math.pi]}},
        lidar(dropout=0.2),
        lidar(range_min_m=0.45),
        lidar(field_of_view_rad=math.pi),
        {"lidar": {"params": {"posts": [[0, 0.1, 0.01]]}, "self_mask": [{"from_rad": 2.1, "to_rad": 2.4}]}},
    ],
)
def test_at_full_speed_it_stops_short_of_a_wall_with_any_lidar(changes):
    rig = DriveRig(box_world(4.0, 4.0), changes=changes)
    rig.drive(1.0, 0.0, 6.0)
    assert max(truth.linear_mps for truth in rig.truths) > 0.95
    assert 0.13 <= gap_m(rig) <= 0.185
    assert (rig.rule, rig.status.intervention.action, rig.truth.linear_mps) == ("obstacle", "stop", 0)
    assert unharmed(rig)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("door_m", "passes"), [(0.6, True), (0.38, False)])
def test_a_wide_robot_passes_a_door_only_if_it_fits(door_m, passes, seed):
    jambs = [(2, 0, 2.1, 2 - door_m / 2), (2, 2 + door_m / 2, 2.1, 4)]
    rig = DriveRig(box_world(blocks=jambs, resolution_m=0.01), changes=WIDE, seed=seed)
    assert rig.drive(1.0, 0.0, 3.0, until=lambda: rig.truth.pose.x_m > 2.5) == passes
    assert unharmed(rig)


@pytest.mark.parametrize("turn_rps", [2.0, -2.0])
def test_a_wide_robot_will_not_spin_into_a_post_at_its_side(turn_rps):
    post = Obstacle(route=((1.0, 2.3),), radius_m=0.02)
    rig = DriveRig(box_world(obstacles=(post,)), changes=WIDE)
    rig.drive(0.0, turn_rps, 3.0)
    assert max(abs(truth.pose.yaw_rad) for truth in rig.truths) < 0.4
    assert rig.rule == "obstacle"
    assert unharmed(rig)


@pytest.mark.parametrize("degrees", [2, 8, 25])
def test_a_glancing_approach_ends_outside_the_latch_band_and_can_be_undone(degrees):
    rig = DriveRig(box_world(10.0, 4.0, start=(1.0, 0.3 + degrees / 80, -math.radians(degrees))))
    rig.drive(1.0, 0.0, 6.0)
    stopped = rig.truth.pose
    assert 0.05 < gap_m(rig) < 0.1
    rig.drive(-0.5, 0.0, 2.0)
    assert rig.truth.pose.distance_to(stopped) > 0.2
    assert unharmed(rig)


@pytest.mark.parametrize("seed", range(4))
def test_range_noise_does_not_let_it_edge_up_to_a_jamb(seed):
    rig = DriveRig(box_world(blocks=[(2, 2.2, 2.1, 4)], start=(1.4, 2.0, 0.0)), seed=seed)
    rig.drive(1.0, 0.0, 8.0)
    assert gap_m(rig) > 0.05
    assert unharmed(rig)


def test_a_corridor_is_driven_at_full_speed():
    rig = DriveRig(box_world(10.0, 0.9, start=(1.0, 0.45, 0.0)))
    rig.drive(1.0, 0.0, 4.0)
    assert rig.truth.pose.x_m > 4.3


def test_a_thin_post_is_not_missed():
    rig = DriveRig(box_world(obstacles=(Obstacle(route=((3.0, 2.05),), radius_m=0.005),)))
    rig.drive(1.0, 0.0, 6.0)
    assert 2.6 < rig.truth.pose.x_m < 2.7
    assert unharmed(rig)


def test_a_post_that_slides_into_a_masked_sector_still_blocks_the_way():
    world = box_world(obstacles=(Obstacle(route=((2.5, 2.14),), radius_m=0.02),))
    rig = DriveRig(world, changes={"lidar": {"self_mask": [{"from_rad": 0.25, "to_rad": 1.5}]}})
    rig.drive(1.0, 0.0, 16.0)
    assert 2.05 < rig.truth.pose.x_m < 2.2
    assert unharmed(rig)


def test_reversing_out_of_the_field_of_view_is_a_crawl():
    rig = DriveRig(box_world(start=(3.0, 2.0, 0.0)), changes=lidar(field_of_view_rad=math.radians(270)))
    rig.drive(-1.0, 0.0, 1.0)
    assert (rig.rule, rig.truth.linear_mps) == ("blind_sector", pytest.approx(-0.1, abs=0.01))


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_random_commands_in_random_rooms_neither_touch_nor_latch(seed):
    rng = np.random.default_rng(seed)
    corners = [xy for xy in rng.uniform(0, 3, (14, 2)) if np.abs(xy + 0.15 - 1.5).max() > 0.5]
    blocks = [(*xy, *(xy + rng.uniform(0.06, 0.3, 2))) for xy in corners]
    rig = DriveRig(box_world(3.0, 3.0, blocks, start=(1.5, 1.5, rng.uniform(-3, 3))), seed=seed)
    for _ in range(12):
        rig.drive(rng.uniform(-1, 1), rng.choice([0, 1]) * rng.uniform(-2, 2), rng.uniform(0.2, 2))
        assert gap_m(rig) > 0.05
    assert sum(abs(truth.linear_mps) for truth in rig.truths) * 0.02 > 0.5
    assert unharmed(rig)


def freeze(rig):
    frames = []
    rig.alter_scans(lambda ranges_m: (frames.append(ranges_m), frames[0])[1])


def delay(rig):
    rig.interceptors["lidar"] = lambda parcel: rig.at(rig.now_s + 2.0, lambda: rig.deliver(parcel))


def mute_wheels(rig):
    rig.hosts["drive"].node.base.deliver = lambda angles: None


@pytest.mark.parametrize(
    ("fault", "rule", "words"),
    [
        (lambda rig: rig.kill("lidar"), "lidar_stale", "lidar fell silent"),
        (lambda rig: rig.kill("controller"), "command_stale", "controller fell silent"),
        (freeze, "lidar_frozen", "frozen"),
        (delay, "lidar_stale", "late"),
        (lambda rig: rig.alter_scans(lambda ranges_m: ranges_m * math.nan), "lidar_invalid", "no valid"),
        (mute_wheels, "wheels_stale", "wheel"),
    ],
)
def test_a_fault_at_full_speed_brakes_within_half_a_second_and_is_named(fault, rule, words):
    rig = at_full_speed()
    fault(rig)
    assert rig.run(0.5, until=lambda: rig.truth.linear_mps < 0.94)
    assert not rig.run(4.0, until=lambda: rig.status.linear_mps)
    why = rig.status.intervention
    assert (why.rule, why.action, rig.truth.linear_mps) == (rule, "stop", 0)
    assert words in why.cause
    assert why.way_out and why.unit and None not in (why.measured, why.limit)
    assert [stop.rule for stop in rig.status.recent_stops] == [rule]
    assert sum("stopped" in line.text for line in rig.log) == 1


def test_a_frozen_lidar_that_thaws_frees_the_robot_and_stays_in_the_history():
    rig = at_full_speed()
    freeze(rig)
    rig.run(2.0)
    del rig.interceptors["lidar"]
    rig.run(2.0)
    assert (rig.rule, rig.status.recent_stops[-1].rule) == (None, "lidar_frozen")
    assert rig.truth.linear_mps > 0.95


def test_a_lidar_without_noise_is_not_frozen_while_the_robot_stands():
    rig = DriveRig(changes=lidar(noise_m=0, dropout=0), settle_s=2.0)
    rig.drive(0.5, 0.0, 2.0)
    assert (rig.status.recent_stops, rig.status.linear_mps) == ((), 0.5)


def test_scans_stamped_in_the_future_neither_stop_the_robot_nor_fool_the_watchdog():
    rig = at_full_speed()
    rig.interceptors["lidar"] = lambda parcel: rig.deliver(
        Parcel(parcel.topic, parcel.message.model_copy(update={"stamp_s": rig.now_s + 3600}))
    )
    assert not rig.run(1.0, until=lambda: rig.rule)
    rig.kill("lidar")
    assert rig.run(0.45, until=lambda: rig.rule == "lidar_stale")


def test_it_starts_stopped_and_reports_a_dead_lidar_though_nobody_commands():
    rig = DriveRig(nodes=("simulator", "drive"))
    rig.drive(1.0, 0.0, 1.0)
    assert (rig.rule, rig.truth.pose) == ("lidar_missing", Pose2(1.0, 2.0, 0.0))
    rig = DriveRig()
    rig.kill("lidar")
    rig.run(1.0)
    assert (rig.rule, rig.status.commanded_by) == ("lidar_stale", None)


def test_a_sender_that_ends_with_zero_leaves_the_robot_idle_and_reporting_at_5_hz():
    rig = DriveRig()
    rig.drive(0.5, 0.0, 1.0)
    rig.drive(0.0, 0.0, 0.05)
    rig.run(1.0)
    before = len(rig.statuses)
    rig.run(4.0)
    assert (rig.rule, rig.status.commanded_by, rig.status.recent_stops) == (None, None, ())
    assert 18 <= len(rig.statuses) - before <= 22


@pytest.mark.parametrize(
    ("command", "unit"), [((1.1, 0), "m/s"), ((-1e8, 0), "m/s"), ((0.1, -2.1), "rad/s"), ((1.001, 0), None)]
)
def test_a_command_out_of_range_means_stop_but_rounding_does_not(command, unit):
    rig = DriveRig()
    rig.drive(*command, 1.5)
    assert (rig.rule, rig.status.linear_mps) == (("command_range", 0) if unit else (None, pytest.approx(1)))
    assert unit is None or rig.status.intervention.unit == unit


def test_commands_that_come_steadily_late_never_run():
    rig = DriveRig(settle_s=1.0)
    for _ in range(10):
        rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.5, stamp_s=rig.now_s - 0.5))
        rig.run(0.05)
    assert rig.truth.pose.x_m == 1.0
    assert rig.status.intervention.cause == "commands from an outside client arrive late"


def test_a_person_outranks_a_program_until_shortly_after_letting_go():
    rig = at_full_speed()
    rig.drive(-0.2, 0.0, 1.5, "person")
    assert (rig.status.commanded_by, rig.status.linear_mps) == ("person", -0.2)
    assert not rig.run(0.9, until=lambda: rig.truth.linear_mps > 0)
    rig.run(0.5)
    assert rig.status.commanded_by == "program"
    assert rig.truth.linear_mps > 0


def test_speed_rises_at_the_robots_acceleration_and_odometry_follows_at_50_hz():
    rig = DriveRig()
    odometry = rig.collect(topics.ODOMETRY)
    rig.drive(1.0, 0.0, 0.5)
    assert rig.truth.linear_mps == pytest.approx(0.5, abs=0.06)
    rig.drive(0.5, 0.5, 1.5)
    assert len(odometry) == 100
    assert Pose2(1.0, 2.0) @ odometry[-1].pose == pytest.approx(rig.truth.pose, abs=0.05)
    assert (odometry[-1].linear_mps, odometry[-1].angular_rps) == pytest.approx((0.5, 0.5), abs=0.03)
