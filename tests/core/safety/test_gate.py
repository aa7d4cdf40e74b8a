import math

import numpy as np
import pytest
from figures import altered, figures
from hypothesis import given
from hypothesis import strategies as st
from sweep_oracle import clearances_along, fastest_mps
from zenrig.core.robot import load_robot
from zenrig.core.safety import rules
from zenrig.core.safety.gate import Surroundings, gate, lookahead_m
from zenrig.core.safety.ramp import ramp
from zenrig.core.safety.sweep import STILL, Twist

ROVER = load_robot("rover")
NOTHING = np.zeros((0, 2))
NEAR_MISS = rules.NEAR_MISS(0.03, 0.05)
AHEAD = Twist(1.0, 0.0)

twists = st.builds(
    Twist, st.integers(-20, 20).map(lambda n: n / 20), st.integers(-20, 20).map(lambda n: n / 10)
)
clouds = st.integers(0, 10**6).map(lambda seed: np.random.default_rng(seed).uniform(-1.2, 1.2, (10, 2)))


def among(*points, threat=NOTHING):
    return Surroundings(np.array(points, float).reshape(-1, 2), NOTHING, np.array(threat, float))


@given(twists, twists, clouds, clouds, st.booleans(), st.booleans())
def test_the_gate_only_scales_a_command_down_and_says_why(command, actual, points, blind, latched, blocked):
    around, latch = Surroundings(points, blind / 3, points[:1]), NEAR_MISS if latched else None
    twist, why = gate(ROVER, command, actual, around, latch=latch, by_person=True, was_blocked=blocked)
    share = np.dot(twist, command) / (np.dot(command, command) or 1)
    assert 0 <= share <= 1
    assert twist == pytest.approx(command.scaled(share))
    assert twist == command or (why.action == "slow") == (twist != STILL)
    assert not latched or fastest_mps(ROVER.body, twist) <= ROVER.safety.crawl_mps + 1e-9


@given(twists, clouds)
def test_whatever_passes_can_brake_outside_the_latch_band(command, points):
    twist, _ = gate(ROVER, command, STILL, among(*points))
    if speed_mps := fastest_mps(ROVER.body, twist):
        stopping_m = 0.15 * speed_mps + speed_mps**2 / (2 * ROVER.base.brake_mps2)
        along_m = clearances_along(ROVER.body, points, twist, stopping_m)
        assert along_m.min() >= min(ROVER.safety.latch_m, along_m[0] - 0.01)
        if along_m[0] > 0.01:
            assert clearances_along(ROVER.body, points, twist, stopping_m + 0.14).min() > 0


@given(twists, clouds)
def test_a_clear_way_is_never_slowed(command, points):
    if command != STILL:
        clear = [
            point for point in points if clearances_along(ROVER.body, point[None], command, 1.1).min() > 0.07
        ]
        assert gate(ROVER, command, command, among(*clear))[0] == command


@given(twists, twists, clouds, st.booleans())
def test_an_estop_or_a_fault_permits_nothing(command, actual, points, by_person):
    around = Surroundings(points, NOTHING, points[:1])
    for latch in (rules.ESTOP(detail="test"), rules.LATCH_UNREADABLE()):
        assert gate(ROVER, command, actual, around, latch=latch, by_person=by_person) == (STILL, latch)
    fault = rules.LIDAR_MISSING()
    assert gate(ROVER, command, actual, around, fault=fault, by_person=by_person) == (STILL, fault)


@pytest.mark.parametrize(("gap_m", "action"), [(1.02, None), (0.98, "slow"), (0.17, "slow"), (0.149, "stop")])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_tiers_begin_at_their_distances(gap_m, action, sign):
    _, why = gate(ROVER, Twist(sign * 0.5, 0), STILL, among((sign * (0.2 + gap_m), 0)))
    assert (why and why.action) == action
    assert why is None or why.measured == pytest.approx(gap_m, abs=0.005)


def test_a_stop_ends_only_once_there_is_real_room():
    assert gate(ROVER, AHEAD, STILL, among((0.37, 0)), was_blocked=True).twist == STILL
    assert gate(ROVER, AHEAD, STILL, among((0.39, 0)), was_blocked=True).twist != STILL


def test_the_present_motion_limits_a_command_that_goes_elsewhere():
    back = Twist(-1.0, 0.0)
    assert gate(ROVER, back, STILL, among((0.45, 0))).twist == back
    assert -0.7 < gate(ROVER, back, AHEAD, among((0.45, 0))).twist.linear_mps < 0
    assert gate(ROVER, back, AHEAD, among((0.24, 0))).twist == STILL


def test_a_latched_robot_retreats_only_for_a_person_and_only_away():
    around = among((0.23, 0), threat=[(0.23, 0)])

    def allowed(command, around=around, by_person=True):
        return gate(ROVER, Twist(*command), STILL, around, latch=NEAR_MISS, by_person=by_person).twist

    assert allowed((-1, 0)) == pytest.approx((-0.1, 0))
    assert allowed((-0.05, 0)) == (-0.05, 0)
    assert allowed((-1, 0), by_person=False) == allowed((1, 0)) == allowed((0, 1)) == STILL
    assert allowed((1, 0), among(threat=[(0.23, 0)])) == allowed((-1, 0), among()) == STILL
    assert allowed((-1, 0), among((0.23, 0), (-0.3, 0), threat=[(0.23, 0)])) == STILL


def test_something_inside_the_outline_stops_every_motion():
    twist, why = gate(ROVER, Twist(-1, 0), STILL, among((0.1, 0.05)))
    assert (twist, why.rule) == (STILL, "inside_body")
    assert "self_mask" in why.way_out


@given(twists, twists, st.floats(0, 0.1))
def test_the_ramp_limits_speeding_up_and_never_holds_back_slowing(sent, target, elapsed_s):
    twist = ramp(ROVER.base, sent, STILL, target, elapsed_s)
    for new, old, wanted, limit in zip(twist, sent, target, (1.0, 4.0), strict=True):
        assert min(0, wanted) <= new <= max(0, wanted)
        assert abs(new) <= (abs(old) if old * wanted > 0 else 0) + limit * elapsed_s + 1e-9


def test_a_start_keeps_its_arc():
    assert ramp(ROVER.base, STILL, STILL, Twist(1.0, -2.0), 0.05) == pytest.approx((0.05, -0.1))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("sent", "actual", "target", "next_mps"),
    [(0.3, 0.1, 1, 0.35), (0, 0.4, 1, 0.45), (-0.3, -0.3, 1, 0.05), (0.9, 0.9, 0.2, 0.2), (0.5, 0.5, 0, 0)],
)
def test_the_ramp_goes_on_from_the_speed_that_there_is(sent, actual, target, next_mps, sign):
    for axis in (Twist(sign, 0), Twist(0, 4 * sign)):
        twist = ramp(ROVER.base, axis.scaled(sent), axis.scaled(actual), axis.scaled(target), 0.05)
        assert twist == pytest.approx(axis.scaled(next_mps))


def test_the_ramp_takes_the_robots_own_acceleration_and_needs_no_time_to_stop():
    assert ramp(altered(ROVER.base, accel_mps2=2.0), STILL, STILL, AHEAD, 0.05) == (0.1, 0)
    assert ramp(ROVER.base, AHEAD, AHEAD, STILL, 0.0) == STILL


def stoppable_mps(room_m, brake_mps2=2.0):
    """By the roots of latency plus braking."""
    return np.roots((0.5 / brake_mps2, 0.15, -room_m)).max()


@pytest.mark.parametrize(
    ("asked_mps", "gap_m", "allowed_mps"),
    [
        (0.5, 0.6, 0.5 * math.sqrt(0.45 / 0.85)),
        (0.2, 0.2, 0.1),  # no slower than a crawl
        (1.0, 0.16, stoppable_mps(0.01)),  # unless it could not stop
    ],
)
def test_slowing_goes_by_the_root_of_the_room_left(asked_mps, gap_m, allowed_mps):
    twist, why = gate(ROVER, Twist(asked_mps, 0), STILL, among((0.2 + gap_m, 0)))
    assert (twist, figures(why)) == (pytest.approx((allowed_mps, 0), abs=1e-4), ("obstacle", gap_m, 1.0))


def test_a_robot_with_weak_brakes_looks_further_and_slows_sooner():
    weak, top_mps = altered(ROVER, base={"brake_mps2": 0.3}), math.hypot(1 + 2 * 0.16, 2 * 0.2)
    assert lookahead_m(ROVER) == pytest.approx(1.03)
    assert lookahead_m(weak) == pytest.approx(0.15 * top_mps + top_mps**2 / 0.6 + 0.18)
    assert lookahead_m(altered(ROVER, base={"brake_mps2": 0.001})) == 100
    assert gate(weak, AHEAD, STILL, among((1.55, 0))).twist[0] == pytest.approx(stoppable_mps(1.2, 0.3), 1e-4)


@pytest.mark.parametrize(("blocked", "needed_m"), [(False, 0.005), (True, 0.03)])
def test_a_stop_short_of_contact_gives_its_figures(blocked, needed_m):
    options = {"was_blocked": True} if blocked else {}
    assert gate(ROVER, AHEAD, STILL, among((0.3502 + needed_m, 0)), **options).twist != STILL
    twist, why = gate(ROVER, AHEAD, STILL, among((0.3498 + needed_m, 0)), **options)
    assert (twist, why) == (STILL, rules.OBSTACLE_STOP(0.15 + needed_m, 0.15 + needed_m))


def test_a_motion_that_would_only_graze_is_slowed_and_stopped_at_the_guard_band():
    def passing(ahead_m, side_m):
        return gate(ROVER, Twist(0.5, 0), STILL, among((0.2 + ahead_m, 0.16 + side_m)))

    assert passing(0.3, 0.066) == (Twist(0.5, 0), None)
    assert passing(0.3, 0.064).intervention.action == "slow"
    twist, why = passing(0.325, 0.06)  # 0.3 m before it is within 0.065 m
    assert (twist[0], why.measured) == pytest.approx((0.5 * math.sqrt(0.3 / 0.85), 0.45), abs=0.0041)
    assert passing(0.026, 0.06) == (STILL, rules.OBSTACLE_GRAZE(math.hypot(0.026, 0.06), 0.07))


def test_within_the_latch_band_the_way_out_is_a_crawl():
    assert gate(ROVER, AHEAD, STILL, among((-0.251, 0))) == (AHEAD, None)
    assert gate(ROVER, AHEAD, STILL, among((-0.249, 0))) == (Twist(0.1, 0), rules.OBSTACLE_SLOW(0.049, 1.0))
    squeezed = gate(ROVER, AHEAD, STILL, among((-0.249, 0), (0.36, 0)))
    assert squeezed.twist[0] == pytest.approx(stoppable_mps(0.01), abs=1e-4)


def test_noise_on_something_that_touches_the_body_is_not_inside_it():
    assert gate(ROVER, AHEAD, STILL, among((-0.171, 0))).intervention.rule == "obstacle"
    assert figures(gate(ROVER, AHEAD, STILL, among((-0.169, 0))).intervention) == ("inside_body", -0.031, 0)


def test_the_arc_that_the_base_is_on_counts_from_above_a_crawl_and_within_its_stopping_distance():
    def reversing(actual_mps, gap_m, robot=ROVER):
        return gate(robot, Twist(-1, 0), Twist(actual_mps, 0), among((0.2 + gap_m, 0)))

    assert reversing(0.149, 0.06).intervention is None
    assert reversing(0.151, 0.06).twist[0] == pytest.approx(-stoppable_mps(0.01), abs=1e-4)
    assert reversing(0.8, 0.331).intervention is None  # it needs 0.28 m, and the latch band
    twist, why = reversing(0.8, 0.329)
    assert (twist[0], why) == (pytest.approx(-stoppable_mps(0.279), 1e-4), rules.OBSTACLE_SLOW(0.279, 1.0))
    assert reversing(0.8, 0.04) == (STILL, rules.OBSTACLE_GRAZE(0.04, 0.065))
    assert reversing(30.0, 1.5).intervention is None  # absurd odometry is judged as far as the gate looks
    both = gate(ROVER, Twist(-1, 0), AHEAD, among((0.6, 0), (-0.36, 0)))
    assert both.twist[0] == pytest.approx(-stoppable_mps(0.01), abs=1e-4)


def test_an_unseen_sector_within_a_body_length_means_a_crawl():
    def towards(edge_m, asked_mps=0.5, *points):
        around = among(*points)._replace(blind_edge=np.array([(0.2 + edge_m, 0)]))
        return gate(ROVER, Twist(asked_mps, 0), STILL, around)

    assert towards(0.39) == (Twist(0.1, 0), rules.BLIND_SECTOR(0.5, 0.1))
    assert towards(0.41) == (Twist(0.5, 0), None)
    assert towards(0.1, 0.05) == (Twist(0.05, 0), None)
    assert towards(0.1, 0.1) == (Twist(0.1, 0), None)
    assert towards(0.1, 0.5, (0.36, 0)).twist[0] == pytest.approx(stoppable_mps(0.01), abs=1e-4)


@pytest.mark.parametrize("latch", [rules.ESTOP(detail="test"), rules.WRONG_WAY(), NEAR_MISS])
def test_a_latch_is_the_reason_given_unless_a_person_retreats_from_a_near_miss(latch):
    around, fault = among((-0.23, 0), threat=[(-0.23, 0)]), rules.LIDAR_MISSING()
    assert gate(ROVER, AHEAD, STILL, around, latch=latch) == (STILL, latch)
    assert gate(ROVER, STILL, STILL, around, latch=latch, by_person=True) == (STILL, latch)
    retreats = latch is NEAR_MISS
    verdict = gate(ROVER, AHEAD, STILL, around, latch=latch, by_person=True, fault=fault)
    assert verdict == (STILL, fault if retreats else latch)
    for asked_mps in (1.0, 0.05):
        verdict = gate(ROVER, Twist(asked_mps, 0), STILL, around, latch=latch, by_person=True)
        crawl = (Twist(min(asked_mps, 0.1), 0), rules.RETREAT(asked_mps, 0.1))
        assert verdict == (crawl if retreats else (STILL, latch))


@pytest.mark.parametrize(("nearer_m", "retreats"), [(0.02, True), (0.006, False)])
def test_a_retreat_must_win_a_centimetre_within_two_body_lengths(nearer_m, retreats):
    """The body circles a place 0.2 m to its left. Its far corners need 0.43 m or 0.95 m for that."""
    around = among(threat=[(0, 0.2 - nearer_m)])
    verdict = gate(ROVER, Twist(0.2, 1), STILL, around, latch=NEAR_MISS, by_person=True)
    assert (verdict.twist != STILL) == retreats


def test_no_command_is_no_stop():
    assert gate(ROVER, STILL, STILL, among((0.1, 0))) == (STILL, None)


def test_a_rule_bounds_what_it_reports():
    why = rules.COMMAND_STALE(math.inf, -math.inf, "x" * 5000)
    assert (why.measured, why.limit, why.cause) == (1e8, -1e8, "x" * 1000)
    assert figures(rules.COMMAND_STALE(0.12345)) == ("command_stale", 0.123, None)
