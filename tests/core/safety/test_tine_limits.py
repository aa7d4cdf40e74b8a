"""Each rule of the tine's gate at its limit. The tip is at (0.1 + along, across, 0.1 - down)."""

import math
from dataclasses import replace

import numpy as np
import pytest
from built_in import setup_of
from figures import altered, figures, over, under
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import ORIGIN, Pose2, arc
from zenrig.core.messages.arm import JointCommand, JointState
from zenrig.core.messages.interlock import BaseReport
from zenrig.core.messages.sensors import Odometry
from zenrig.core.messages.weeding import Bed, Standing
from zenrig.core.safety import rules
from zenrig.core.safety.carried_guard import guard_for
from zenrig.core.safety.tine_guard import TineGuard

ROBOT, MODEL = setup_of("weeder").robot, setup_of("weeder").arm
UP, LOW = (0.0, 0.0, 0.0), (0.0, 0.0, 0.05)
FIELD = ((-9, -9), (9, -9), (9, 9), (-9, 9))
STOP, ESTOP = rules.STOPPED(), rules.ESTOP()


def at(q, stamp_s=0.0):
    return JointState(q_rad=q, width_m=0, loads=(0, 0, 0), powered=True, stamp_s=stamp_s)


def bed(*crops_m, **fields):
    """One weed covers everything."""
    plants = [("weed", FIELD), *(("crop", (crop_m,)) for crop_m in crops_m)]
    standing = [
        Standing(id=0, label=label, point_m=(*outline_m[0], 0), outline_m=outline_m, looks=1)
        for label, outline_m in plants
    ]
    return Bed(plants=standing, views_m=(FIELD,), **fields)


def odometry(linear_mps=0.0, angular_rps=0.0, pose=ORIGIN, **fields):
    return Odometry(pose=pose, linear_mps=linear_mps, angular_rps=angular_rps, **fields)


def tine(*crops_m, now_s=0.0, **motion):
    guard = TineGuard(MODEL, ROBOT.weeding, ROBOT.base)
    guard.see(bed(*crops_m, stamp_s=now_s), now_s)
    guard.ride(odometry(stamp_s=now_s, **motion), now_s)
    return guard


def striking(q=LOW, now_s=0.0, **motion):
    guard = tine(now_s=now_s, **motion)
    assert guard.admit(q, q, at(q), now_s) is None
    return guard


def test_a_tine_is_low_under_the_travel_height_and_its_home_is_above_that():
    guard = tine()
    height_m = guard.gantry.tip_m(LOW)[2]
    assert guard.is_low(UP, (0, 0, 0.031)) and not guard.is_low(UP, (0, 0, 0.029))
    assert not TineGuard(MODEL, altered(ROBOT.weeding, travel_height_m=height_m), ROBOT.base).is_low(LOW)
    with pytest.raises(ConfigError, match=r"0\.100 m above"):
        TineGuard(MODEL, altered(ROBOT.weeding, travel_height_m=guard.gantry.tip_m(UP)[2]), ROBOT.base)


def test_a_strike_needs_a_fresh_bed_and_fresh_odometry():
    guard = TineGuard(MODEL, ROBOT.weeding, ROBOT.base)

    def why(now_s):
        return figures(guard.admit(UP, LOW, at(UP), now_s))

    assert why(0.0) == ("bed_stale", None, None)
    guard.see(bed(stamp_s=9.0), 0.0)
    assert why(0.0)[0] == "place_unknown"
    guard.ride(odometry(stamp_s=9.0), 0.0)
    assert (why(0.1), why(over(0.1)), why(0.5)) == (
        None,
        ("place_unknown", 0.1, 0.1),
        ("place_unknown", 0.5, 0.1),
    )
    assert why(over(0.5)) == ("bed_stale", 0.5, 0.5)
    guard.see(bed(stamp_s=1.0), 1.2)
    guard.ride(odometry(stamp_s=1.0), 1.2)
    assert (why(1.2), why(1.6)) == (("place_unknown", 0.2, 0.1), ("bed_stale", 0.6, 0.5))


@pytest.mark.parametrize(
    ("sender", "known"), [(("drive", 1, 9), True), (("drive", 2, 5), False), (None, False)]
)
def test_the_plants_must_have_been_placed_by_this_run_of_the_odometry(sender, known):
    guard = tine(sender=sender)
    guard.see(bed(odometry=("drive", 1, 5)), 0.0)
    assert (guard.admit(UP, LOW, at(UP), 0.0) is None) == known


def test_each_new_bed_counts_in_its_own_frame():
    guard = striking()
    guard.see(bed((1.0, 2.11), ground_from_odometry=Pose2(1, 2, math.pi / 2)), 0.0)
    assert figures(guard.admit(UP, LOW, at(UP), 0.0)) == ("near_crop", 0.007, 0.02)


def test_a_setpoint_means_the_place_that_the_tine_will_be_over():
    pose, q = Pose2(1, 2, 0.5), (0.02, 0.1, 0.05)
    guard = tine(now_s=3.0, pose=pose, linear_mps=0.3, angular_rps=0.5)
    assert guard.admit(q, q, at(q), 3.05) is None
    assert guard.anchor_m == pytest.approx((pose @ arc(0.3 * 0.09, 0.5 * 0.09)).apply(np.array((0.12, 0.1))))


@pytest.mark.parametrize(("passed_s", "start_m"), [(None, 0.1), (1.0, 0.1), (1.04, 0.11)])
def test_a_step_begins_where_the_last_one_ended_unless_that_is_over_two_ticks_ago(passed_s, start_m):
    guard = tine((0.0, 0.0), now_s=1.06, linear_mps=0.5)
    guard.see(bed((start_m - 0.02, 0.0), stamp_s=1.06), 1.06)
    if passed_s:
        guard.admit(UP, UP, at(UP), passed_s)
    assert guard.admit(UP, LOW, at((0.02, 0, 0)), 1.06).measured == 0.017


@pytest.mark.parametrize(("stamp_s", "gap_m"), [(0.0, 0.009), (9.0, 0.009), (0.99, 0.004)])
def test_the_measured_tine_must_keep_half_the_margin_where_it_was_when_it_was_read(stamp_s, gap_m):
    guard = tine((0.038, 0.0), now_s=1.0, linear_mps=0.5)
    assert figures(guard.admit(UP, LOW, at((-0.05, 0, 0), stamp_s), 1.0)) == ("near_crop", gap_m, 0.01)


@pytest.mark.parametrize(
    ("held", "q", "measured", "passes"),
    [
        (UP, (0.01, 0, 0), UP, True),
        (UP, (0.01, 0, 0), LOW, False),
        (LOW, LOW, LOW, True),
        (LOW, (0.00057, 0.00076, 0), UP, True),
        (LOW, (0.00063, 0.00084, 0), UP, False),
        (LOW, (0, 0, 0.051), LOW, False),
    ],
)
def test_at_a_crop_a_low_tine_may_only_hold_still_or_rise_straight_up(held, q, measured, passes):
    guard = tine((0.1, 0.0))
    assert (guard.admit(held, q, at(measured), 0.0) is None, guard.anchor_m) == (passes, None)


@pytest.mark.parametrize(("now_s", "passes"), [(under(0.05), False), (0.05, True)])
def test_a_tine_counts_as_low_until_it_has_had_time_to_follow_its_last_low_setpoint(now_s, passes):
    guard = striking()
    assert guard.admit(LOW, UP, at(UP), 0.02) is None
    assert guard.neglect(UP, at(UP), now_s) is None
    assert (guard.anchor_m is None) == passes
    guard.see(bed((0.1, 0.0)), now_s)
    assert (guard.admit(UP, (0.01, 0, 0), at(UP), now_s) is None) == passes


@pytest.mark.parametrize(("slip_m", "limit_s"), [(0.0099, 0.1), (0.0101, 0.03)])
def test_a_low_tine_is_not_left_without_setpoints(slip_m, limit_s):
    guard, held = striking(), (slip_m, 0, 0.05)
    assert guard.neglect(held, at(UP), limit_s) is None
    assert figures(guard.neglect(held, at(UP), over(limit_s))) == ("tine_left", limit_s, limit_s)
    assert striking(now_s=2.0).neglect(UP, at(LOW), 2.5).measured == 0.5
    guard.raise_it(STOP, 1.0)
    assert guard.neglect(held, at(UP), 1.0) is tine().neglect(held, at(LOW), 1.0) is None


@pytest.mark.parametrize(
    ("cause", "now_s", "motion", "lifts"),
    [
        (STOP, 0.0, {}, True),
        (ESTOP, 0.1, {"linear_mps": 0.0099, "angular_rps": 0.0099}, False),
        (ESTOP, 0.0, {"linear_mps": -0.01}, True),
        (ESTOP, 0.0, {"angular_rps": -0.01}, True),
        (ESTOP, over(0.1), {}, True),
    ],
)
def test_a_stop_lifts_the_tine_unless_it_is_a_latch_of_a_base_that_is_known_to_stand(
    cause, now_s, motion, lifts
):
    guard = striking(**motion)
    guard.raise_it(cause, now_s)
    guard.raise_it(rules.PAUSED(), now_s)
    why = guard.base_stop(LOW, at(LOW), now_s)
    assert why == cause if lifts else figures(why) == ("tine_down", 0.05, 0.07)


@pytest.mark.parametrize(("sender", "lifts"), [(("drive", 1, 6), False), (("drive", 2, 0), True)])
def test_a_restart_of_the_odometry_lifts_the_tine_straight_up(sender, lifts):
    guard = tine(sender=("drive", 1, 5))
    guard.see(bed(odometry=("drive", 1, 5)), 0.0)
    guard.admit(LOW, LOW, at(LOW), 0.0)
    guard.ride(odometry(sender=sender, pose=Pose2(5, 5)), 0.0)
    assert guard.rise(LOW, at(LOW), 0.0) == [pytest.approx((0, 0, 0.042))] * lifts


def test_a_lift_is_as_fast_as_the_arm_and_ends_at_home():
    guard, held, steps_m = striking((0, 0, 0.14), now_s=1.0), (0, 0, 0.14), []
    guard.raise_it(STOP, 1.0)
    for now_s in 1 + 0.021 * np.arange(9):
        for q in guard.rise(held, at(held), now_s)[-1:]:
            steps_m.append(held[2] - q[2])
            held = q
    braking_m = 0.02 * math.sqrt(2 * 20 * 0.032)
    assert steps_m == pytest.approx([0.008, 0.016, 0.024, 0.03, 0.03, braking_m, 0.032 - braking_m])
    assert guard.lift is guard.anchor_m is None


def test_a_lift_takes_a_step_every_half_tick_at_most():
    guard = striking()
    guard.raise_it(STOP, 0.0)
    assert guard.rise(LOW, at(LOW), 0.0) and guard.rise(LOW, at(LOW), under(0.01)) == []
    assert guard.rise(LOW, at(LOW), 0.01)[-1] == pytest.approx((0, 0, 0.05 - 0.6 * 0.01))


@pytest.mark.parametrize(
    ("held", "measured", "now_s", "goes_on"),
    [(UP, UP, under(0.05), True), (UP, UP, 0.05, False), (UP, LOW, 0.5, True), (UP, LOW, over(0.5), False),
     ((0, 0, -0.005), LOW, 0.1, True), ((0, 0, -0.005), UP, 0.1, False), ((0, 0, 1e-6), UP, 0.1, True)],
)  # fmt: skip
def test_a_lift_lasts_until_the_tine_is_up_or_stuck(held, measured, now_s, goes_on):
    guard = striking()
    guard.raise_it(STOP, 0.0)
    steps = guard.rise(held, at(measured), now_s)
    assert (steps[-1:], bool(guard.lift)) == ([pytest.approx((0, 0, min(held[2], 0)))] * goes_on, goes_on)


@pytest.mark.parametrize(("now_s", "back_m"), [(0.0, 0.0), (0.04, 0.02), (0.3, 0.03), (over(0.3), None)])
def test_a_lift_follows_the_ground_as_fast_as_it_can_while_the_odometry_lasts(now_s, back_m):
    q = (0.05, 0.1, 0.05)
    guard = striking(q, linear_mps=0.5, pose=Pose2(1, 2, 0.5))
    guard.raise_it(STOP, now_s)
    expected = [
        pytest.approx((0.05 - way_m, 0.1, 0.042), abs=1e-9) for way_m in (back_m, 0) if way_m is not None
    ]
    assert guard.rise(q, at(q), now_s) == expected


def test_a_tine_that_is_down_in_no_strike_holds_the_base():
    assert tine().base_stop(UP, at(UP), 0.0) is None
    for held, measured in ((LOW, UP), (UP, LOW)):
        assert figures(tine().base_stop(held, at(measured), 0.0)) == ("tine_down", 0.05, 0.07)


def test_a_drag_counts_from_where_the_tine_was_measured_to_go_low():
    guard = striking(now_s=1.0, linear_mps=0.1)

    def why(measured, now_s, stamp_s=0.0):
        return figures(guard.base_stop(LOW, at(measured, stamp_s), now_s))

    assert why(UP, 1.0) is why(LOW, 1.1) is why(LOW, 1.249, 9.0) is why(LOW, 2.0, 1.249) is None
    assert why(LOW, 1.251) == ("tine_dragged", 0.015, 0.015)
    assert why(UP, 1.3) is why(LOW, 1.4) is None


@pytest.mark.parametrize(
    ("q", "motion", "ground_mps"),
    [
        ((-0.13, 0, 0.05), {"linear_mps": 0.3}, (-0.3, 0)),
        ((0.15, 0.2, 0.05), {"linear_mps": 0.05, "angular_rps": 1.25}, (0.2, -0.3125)),
        ((0.1, 0.2, 0.05), {"angular_rps": -1.0}, (-0.2, 0.2)),
    ],
)
def test_the_base_stops_while_the_stroke_still_covers_its_braking(q, motion, ground_mps):
    braking_m = np.multiply(ground_mps, 0.04 + math.hypot(*ground_mps) / 4)
    beyond_m = (abs(q[:2] + braking_m) - (0.16, 0.21)).max()
    why, length_m = striking(q, **motion).base_stop(q, at(q), 0.0), math.hypot(*braking_m)
    assert figures(why) == ("tine_stroke", round(length_m - beyond_m, 3), round(length_m, 3))
    assert striking(q, **motion).base_stop((*q[:2], 0), at(q), 0.0) is None


@pytest.mark.parametrize("q", [(-0.1254, 0, 0.05), (0, 0, 0.149)])
def test_a_stroke_that_just_suffices_stops_nothing(q):
    assert striking(q, linear_mps=0.3).base_stop(q, at(q), 0.0) is None


def whole(q=LOW, linear_mps=0.0):
    """The arm's whole guard, in a strike."""
    guard = guard_for(ROBOT, MODEL)
    guard.latch_known = True
    guard.follow(BaseReport(latch=None, standing=False), 0.0)
    guard.tine.see(bed(), 0.0)
    guard.tine.ride(odometry(linear_mps), 0.0)
    guard.read(at(q), 0.0)
    guard.offer(JointCommand(q_rad=q), 0.0)
    assert guard.decide(0.0) is None
    return guard


def test_the_base_hears_whether_the_tine_is_low_or_unknown():
    assert guard_for(ROBOT, MODEL).report(0.0).model_dump(include={"tine_low"}) == {"tine_low": False}
    assert guard_for(ROBOT, MODEL).report(0.0).stop.rule == "joints_missing"
    assert [(report.stop, report.tine_low) for report in (whole(q).report(0.0) for q in (UP, LOW))] == [
        (None, False),
        (None, True),
    ]
    assert whole().report(0.25).stop.rule == "joints_stale"


def test_a_low_setpoint_holds_the_base_before_the_tine_gets_there():
    guard = guard_for(ROBOT, MODEL)
    guard.read(altered(at(UP), target_rad=LOW), 0.0)
    assert guard.report(0.0).stop.rule == "tine_down"


def test_a_neglected_strike_is_lifted_and_takes_no_setpoint_meanwhile():
    guard = whole()
    assert (guard.decide(0.11).rule, guard.holding.q_rad) == ("tine_left", pytest.approx((0, 0, 0.042)))
    guard.offer(JointCommand(q_rad=(0, 0, 0.04), origin="person"), 0.12)
    assert (guard.decide(0.115).rule, guard.holding.q_rad) == ("tine_left", pytest.approx((0, 0, 0.042)))


@pytest.mark.parametrize("now_s", [0.02, 0.11])
def test_a_refused_setpoint_lifts_the_tine_and_stays_the_reason(now_s):
    guard = whole()
    guard.offer(JointCommand(q_rad=(0,)), 0.02)
    assert guard.decide(now_s).rule == guard.report(now_s).stop.rule == "command_range"
    assert guard.holding.q_rad[2] == pytest.approx(0.042)


@pytest.mark.parametrize(("along_m", "then_m"), [(0.0, -0.006), (-0.158, -0.158)])
def test_a_lift_follows_the_ground_only_within_the_stroke(along_m, then_m):
    guard = whole((along_m, 0, 0.05), 0.3)
    guard.set_latch(ESTOP, 0.02)
    guard.decide(0.02)
    assert guard.holding.q_rad == pytest.approx((then_m, 0, 0.042))


def test_a_tine_that_may_not_rise_stays():
    guard = whole()
    top_m = (0.16, 0.21, 0.05)
    guard.model = replace(MODEL, spec=altered(MODEL.spec, safety={"workspace": {"high_m": top_m}}))
    assert (guard.decide(0.11).rule, guard.holding.q_rad) == ("tine_left", LOW)


def test_a_tine_whose_driver_failed_is_in_no_strike():
    guard = whole()
    guard.decide(0.11)
    guard.lose_contact(0.12)
    assert guard.decide(0.12).rule == "contact_lost"
    assert (guard.report(0.12).stop.rule, guard.report(0.12).tine_low) == ("tine_down", False)


def test_a_lift_follows_the_ground_at_any_time_of_day():
    guard = striking(now_s=100.0)
    guard.raise_it(STOP, 100.0)
    assert len(guard.rise(LOW, at(LOW), 100.0)) == 2


def test_a_drag_counts_anew_in_each_strike():
    guard = striking()
    guard.base_stop(LOW, at(LOW), 0.0)
    guard.raise_it(ESTOP, 0.0)
    assert guard.base_stop(LOW, at(LOW), 0.0).rule == "tine_down"
    guard.ride(odometry(pose=Pose2(1, 0)), 0.0)
    assert guard.admit(LOW, LOW, at(LOW), 0.0) is guard.base_stop(LOW, at(LOW), 0.0) is None


def test_a_tool_that_is_no_tine_does_not_strike():
    guard = TineGuard(replace(MODEL, spec=altered(MODEL.spec, tine=None)), ROBOT.weeding, ROBOT.base)
    assert guard.admit(UP, LOW, at(UP), 0.0).rule == "no_model"


def test_a_weeders_motors_are_powered_where_the_tine_is():
    guard = guard_for(ROBOT, MODEL)
    guard.latch_known = True
    guard.follow(BaseReport(latch=None, standing=True), 0.0)
    guard.read(altered(at(LOW), powered=False), 0.0)
    guard.offer(JointCommand(q_rad=LOW), 0.0)
    assert (guard.decide(0.0), guard.holding.q_rad) == (None, LOW)


def test_a_lift_ends_the_command_in_force():
    guard = whole()
    guard.tine.ride(odometry(stamp_s=0.19), 0.19)
    guard.offer(JointCommand(q_rad=LOW), 0.19)
    assert (guard.decide(0.21).rule, guard.command) == ("joints_stale", None)
