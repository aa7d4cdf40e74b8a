"""What the guard makes of scans that are built beam by beam."""

import math

import numpy as np
import pytest
from drive_rig import ring_scan
from figures import altered, figures
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.messages.motion import Halt, Velocity
from zenrig.core.robot import load_robot
from zenrig.core.safety import interlock, rules
from zenrig.core.safety.guard import Guard
from zenrig.core.safety.history import History
from zenrig.core.safety.sweep import STILL

ROVER = load_robot("rover")


class Bench:
    """A guard whose wheels stand still, so that the scans alone decide."""

    def __init__(self):
        self.guard, self.now_s, self.near_misses = Guard(ROVER, latch_known=True), 1.0, []

    def show(self, scan, linear_mps=0.5, angular_rps=0.0):
        self.now_s += 0.1
        self.guard.wheels.update(self.now_s, 0.0, 0.0, None)
        if near_miss := self.guard.see(scan, self.now_s):
            self.near_misses.append(near_miss)
        self.guard.commands.offer(Velocity(linear_mps=linear_mps, angular_rps=angular_rps), self.now_s)
        why = self.guard.decide(self.now_s)
        return why and (why.rule, why.action)


@pytest.fixture
def moving():
    bench = Bench()
    assert bench.show(ring_scan()) is None
    return bench


def test_one_noisy_beam_neither_stops_nor_latches(moving):
    for beam in (0, 40, 320, 180):
        assert moving.show(ring_scan({beam: 0.22})) is None
        assert moving.show(ring_scan()) is None
    assert not moving.near_misses


@pytest.mark.parametrize("beams", [[{1: 0.21, 2: 0.21}], [{1: 0.24}, {2: 0.24}], [{1: 0.24, 2: 0.24}] * 2])
def test_neighbouring_beams_or_consecutive_scans_confirm_a_near_miss(moving, beams):
    for changes in beams:
        assert not moving.near_misses
        moving.show(ring_scan(changes))
    (near_miss,) = moving.near_misses
    assert near_miss.measured < near_miss.limit == 0.05


@pytest.mark.parametrize(
    ("gaps_m", "latches"),
    [((0.056, 0.03, 0.03), False), ((0.056, 0.056, 0.03, 0.03), True), ((0.075, 0.04, 0.04), True)],
)
def test_clearance_won_near_the_band_counts_from_its_second_scan(gaps_m, latches):
    def behind(gap_m):
        return ring_scan(dict.fromkeys(range(177, 184), ROVER.body.back_m + gap_m))

    bench = Bench()
    bench.show(behind(0.03), linear_mps=0.0)
    bench.show(behind(0.031))
    for gap_m in gaps_m:
        bench.show(behind(gap_m))
    assert bool(bench.near_misses) == latches


def test_noisy_beams_in_different_places_do_not_confirm_each_other(moving):
    for beam in (0, 180, 10, 170):
        moving.show(ring_scan({beam: 0.22}))
    assert not moving.near_misses


@pytest.mark.parametrize("dropped_m", [math.nan, 0.0, math.inf, 3.0])
def test_a_thin_post_is_not_lost_while_its_beam_drops_out(moving, dropped_m):
    moving.show(ring_scan({0: 0.3}))
    for range_m in (0.3, dropped_m, dropped_m, 0.3, dropped_m):
        assert moving.show(ring_scan({0: range_m})) == ("obstacle", "stop")


@pytest.mark.parametrize(
    ("later_m", "clears"), [(math.inf, True), (12.0, True), (math.nan, False), (0, False)]
)
def test_no_return_clears_a_ray_but_an_invalid_beam_does_not(later_m, clears):
    bench = Bench()
    assert bench.show(ring_scan(dict.fromkeys(range(4), later_m))) is None
    assert bench.show(ring_scan(dict.fromkeys(range(4), 0.3))) == ("obstacle", "stop")
    for _ in range(20):
        why = bench.show(ring_scan(dict.fromkeys(range(4), later_m)))
    assert why == (None if clears else ("obstacle", "stop"))


@pytest.mark.parametrize("too_near_m", [math.nan, 0.0, 0.2, math.inf])
def test_what_slips_under_the_minimum_range_stays_until_an_echo_comes_from_behind_it(too_near_m):
    bench = Bench()
    for range_m in (0.32, too_near_m, too_near_m):
        scan = ring_scan(dict.fromkeys(range(5), range_m), range_min_m=0.3)
        assert bench.show(scan) == ("obstacle", "stop")
    assert bench.show(ring_scan(range_min_m=0.3)) is None


@pytest.mark.parametrize("fill_m", [math.nan, 0.0, -1.0, -math.inf])
@pytest.mark.parametrize("beams", [0, 360])
def test_a_scan_with_nothing_valid_means_stop(moving, fill_m, beams):
    assert moving.show(ring_scan(fill_m=fill_m, beams=beams)) == ("lidar_invalid", "stop")
    assert moving.show(ring_scan()) is None


def test_open_ground_is_not_a_frozen_lidar():
    guard = Guard(ROVER, latch_known=True)
    for step in range(20):
        guard.wheels.update(step / 10, step, step, None)
        guard.see(ring_scan(fill_m=math.inf), step / 10)
        assert guard.decide(step / 10) is None


@pytest.mark.parametrize(
    ("blind", "command", "crawls"),
    [
        (range(135, 226), (0.5, 0), False),
        (range(135, 226), (0.5, 0.3), False),
        (range(135, 226), (-0.5, 0), True),
        (range(135, 226), (0, 1.5), True),
        (range(-8, 8), (0.5, 0), True),
        (range(-8, 8), (-0.5, 0), False),
        (range(-2, 2), (0.5, 0), False),
    ],
)
def test_motion_into_a_wide_run_of_invalid_beams_is_a_crawl(blind, command, crawls):
    why = Bench().show(ring_scan(dict.fromkeys(blind, math.nan)), *command)
    assert why == (("blind_sector", "slow") if crawls else None)


def swept(interval_s):
    """A guard whose base brakes on a curve, in a round room of 1 m about the odometry's origin."""
    guard, base = Guard(ROVER, latch_known=True), ROVER.base
    for time_s in np.arange(0.5, 1.301, 0.02):
        driven_m = 0.9 * (time_s - 0.5) - 0.5 * (time_s - 0.5) ** 2
        angles_rad = (driven_m * (1 + side * base.track_m) / base.wheel_radius_m for side in (-1, 1))
        guard.wheels.update(time_s, *angles_rad, None)

    def see(stamp_s, blind=()):
        ranges_m, mount = {}, Pose2(0.05, 0.02, 2.0)
        for beam in range(360):
            x_m, y_m, yaw_rad = guard.wheels.pose_at(stamp_s + beam * interval_s) @ mount
            aim_rad = yaw_rad + math.radians(beam)
            along_m = x_m * math.cos(aim_rad) + y_m * math.sin(aim_rad)
            ranges_m[beam] = math.sqrt(along_m**2 + 1 - x_m**2 - y_m**2) - along_m
        ranges_m |= dict.fromkeys(blind, math.nan)
        scan = ring_scan(ranges_m, stamp_s=stamp_s, beam_interval_s=interval_s, base_from_lidar=mount)
        guard.see(scan, stamp_s + 0.2)
        return guard.obstacles.seen_from(ORIGIN)

    return see


@pytest.mark.parametrize("interval_s", [-0.0005, 0.0005])
def test_each_beam_starts_where_the_base_was_when_it_was_taken(interval_s):
    points_m = swept(interval_s)(1.0)
    assert len(points_m) == 360 and np.hypot(*points_m.T) == pytest.approx(1.0, abs=0.002)


@pytest.mark.parametrize("interval_s", [-0.0005, 0.0005])
def test_what_a_skewed_scan_does_not_look_at_is_kept(interval_s):
    see = swept(interval_s)
    see(0.8)
    bearings_rad = np.sort(np.angle(see(1.0, blind=range(280, 320)) @ (1, 1j)))
    assert np.diff(bearings_rad, append=bearings_rad[0] + math.tau).max() < 0.05


reals = st.floats(-1e8, 1e8) | st.floats(-1, 1)
scans = st.builds(
    lambda ranges_m, **fields: ring_scan(dict(enumerate(ranges_m)), beams=len(ranges_m), **fields),
    st.lists(st.floats(width=32) | st.floats(0, 1), max_size=8),
    stamp_s=st.floats(-1e12, 1e12) | st.just(0.0),
    angle_min_rad=reals,
    angle_step_rad=st.floats(-math.tau, math.tau),
    range_min_m=st.floats(0, 1e8) | st.just(0.0),
    range_max_m=st.floats(1e-300, 1e4),
    beam_interval_s=st.floats(-1, 1) | st.just(0.0),
    base_from_lidar=st.builds(Pose2, reals, reals, reals),
)


@given(st.lists(scans, min_size=1, max_size=3), reals, reals)
def test_no_valid_message_breaks_the_guard(scans, linear_mps, angular_rps):
    bench = Bench()
    for scan in scans:
        bench.show(scan, linear_mps, angular_rps)
        assert abs(bench.guard.sent.linear_mps) <= min(1.0, abs(linear_mps))


def test_chatter_and_waiting_do_not_push_a_real_cause_out_of_the_history():
    history = History()
    history.note(rules.LIDAR_MISSING(), 0.0)
    history.note(rules.LIDAR_STALE(0.4, 0.35, "fell silent"), 1.0)
    history.note(rules.LIDAR_STALE(0.5, 0.35, "fell silent"), 1.1)
    assert (history.current.at_s, history.current.measured) == (1.0, 0.5)
    for step in range(2, 50):
        history.note((rules.OBSTACLE_STOP, rules.OBSTACLE_SLOW)[step % 2](0.1, 0.15), step)
    assert [(stop.rule, stop.at_s) for stop in history.stops] == [("lidar_stale", 1.0), ("obstacle", 48)]


def test_the_base_stands_until_each_input_is_there_and_names_the_first_that_is_not():
    guard, out = Guard(ROVER), interlock.ARM_OUT(detail="it is in use")
    guard.commands.offer(Velocity(linear_mps=9), 0.0)

    def why(*others):
        stop = guard.decide(0.0, *others)
        assert guard.sent == STILL
        return stop.rule

    assert why("no power", interlock.ARM_MISSING()) == "starting"
    guard.latch_known = True
    assert why("no power") == "lidar_missing"
    guard.see(ring_scan(), 0.0)
    assert why("no power") == "wheels_missing"
    guard.wheels.update(0.0, 0.0, 0.0, None)
    assert why("no power", interlock.ARM_MISSING()) == "base_refuses"
    assert why("", interlock.ARM_MISSING()) == "arm_missing"
    assert why("", out) == "command_range"  # an arm at work stops only a base that would move
    guard.commands.offer(Velocity(linear_mps=0.5), 0.0)
    assert why("", out) == "arm_out"


def test_a_late_decision_makes_up_for_a_tenth_of_a_second_at_most(moving):
    guard, speeds_mps = moving.guard, []
    for after_s in (0.02, 0.22):
        guard.decide(moving.now_s + after_s)
        speeds_mps.append(guard.sent.linear_mps)
    assert (speeds_mps, guard.commanded_by) == (pytest.approx([0.12, 0.22]), "program")


def wall(gap_m):
    return ring_scan(dict.fromkeys(range(3), 0.2 + gap_m))


def test_only_a_robot_that_was_stopped_waits_for_real_room():
    bench = Bench()
    assert bench.show(wall(0.17)) == bench.show(wall(0.171)) == ("obstacle", "slow")
    assert bench.show(wall(0.14)) == bench.show(wall(0.17)) == ("obstacle", "stop")
    bench.show(wall(0.171), linear_mps=0)
    assert bench.show(wall(0.17)) == ("obstacle", "slow")


def rolling(speed_mps, **state):
    """A base that nobody drives, at 0.1 s."""
    guard = Guard(ROVER, **state)
    for now_s in (0.0, 0.1):
        guard.wheels.update(now_s, *[now_s * speed_mps / 0.05] * 2, None)
    return guard


@pytest.mark.parametrize(("speed_mps", "moves"), [(0.029, False), (0.031, True)])
def test_a_base_that_rolls_by_itself_is_moving(speed_mps, moves):
    guard = rolling(speed_mps, latch_known=True)
    assert guard.stands(0.1) is (not moves)
    assert figures(guard.see(wall(0.02), 0.1)) == (("near_miss", 0.02, 0.05) if moves else None)


def test_a_base_that_is_driven_or_silent_does_not_stand(moving):
    assert moving.guard.stands(moving.now_s) is rolling(0).stands(0.5) is False


def test_a_near_miss_overwrites_no_latch_known_or_unknown():
    assert rolling(0.5).see(wall(0.02), 0.1) is None
    assert rolling(0.5, latch_known=True, latch=rules.ESTOP()).see(wall(0.02), 0.1) is None


def test_a_late_scan_adds_no_obstacle(moving):
    moving.show(altered(wall(0.02), stamp_s=0.1))
    assert not moving.near_misses and not len(moving.guard.obstacles.confirmed)


def test_a_latch_is_dated_and_ends_the_command_in_force(moving):
    guard, now_s = moving.guard, moving.now_s
    guard.set_latch(rules.ESTOP(), now_s)
    assert (guard.decide(now_s).rule, guard.latch.at_s, guard.sent) == ("estop", now_s, STILL)
    guard.set_latch(None, now_s)
    assert (guard.decide(now_s + 0.02), guard.sent) == (None, STILL)


@pytest.mark.parametrize(("action", "rule"), [("stop", "stopped"), ("resume", None), (None, None)])
def test_only_a_halt_that_holds_ends_the_command_in_force(moving, action, rule):
    moving.guard.set_halt(action and Halt(action=action, origin="person", at_s=1.0), moving.now_s)
    why = moving.guard.decide(moving.now_s)
    assert (why and why.rule, moving.guard.sent == STILL) == (rule, bool(rule))


def test_a_retreat_is_from_the_place_that_caused_the_latch_even_once_that_is_clear():
    guard, now_s = Guard(ROVER, latch_known=True), 1.0
    for index in range(3):  # so that the odometry's frame is not the base's
        guard.wheels.update(index / 4, 8.0 * index, 8.0 * index, None)

    def ways(scan):
        nonlocal now_s
        now_s, allowed = now_s + 0.1, []
        guard.wheels.update(now_s, 16.0, 16.0, None)
        guard.see(scan, now_s)
        for speed_mps in (0.5, -0.5):
            guard.commands.offer(Velocity(linear_mps=speed_mps, origin="person"), now_s)
            why = guard.decide(now_s)
            allowed += [speed_mps] * (not why or why.action == "slow")
        return allowed

    behind = ring_scan({0: 0.9, 1: 0.9, 180: 0.23, 181: 0.23})
    guard.set_latch(rules.NEAR_MISS(), now_s)
    assert ways(ring_scan()) == []
    assert ways(ring_scan({0: 0.24, 1: 0.23, 180: 0.235, 181: 0.24})) == []
    assert ways(ring_scan()) == [-0.5]
    assert ways(behind) == []
    guard.set_latch(None, now_s)
    assert ways(wall(0.03)) == [-0.5]
    guard.set_latch(rules.NEAR_MISS(), now_s)
    assert ways(behind) == [0.5]


def test_a_guard_that_begins_latched_finds_its_threat_and_watches_its_wheels():
    guard = rolling(0.5, latch_known=True, latch=rules.NEAR_MISS())
    guard.see(wall(0.03), 0.1)
    guard.commands.offer(Velocity(linear_mps=-0.1, origin="person"), 0.1)
    assert guard.decide(0.1).rule == "obstacle"
    assert guard.threat == pytest.approx(np.array([(0.28, 0.008)]), abs=1e-3)
    assert guard.wrong_way.check(guard.sent, guard.wheels) is None
