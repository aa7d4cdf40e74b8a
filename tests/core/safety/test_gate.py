import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sweep_oracle import clearances_along, fastest_mps
from zenrig.core.robot import load_robot
from zenrig.core.safety import rules
from zenrig.core.safety.gate import Surroundings, gate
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
