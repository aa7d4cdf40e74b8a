"""Each rule of the arm's gate at its limit."""

import math
from dataclasses import replace

import pytest
from built_in import setup_of
from figures import altered, figures, over, under
from wrist_bench import ARM, ESTOP, at, ready, roll_of, rolled, step, to
from zenrig.core.messages.arm import JointCommand, JointState
from zenrig.core.messages.motion import Halt
from zenrig.core.safety import arm_rules
from zenrig.core.safety.arm_gate import Setpoint, gate, in_own_unit, trespass
from zenrig.core.safety.arm_guard import ArmGuard
from zenrig.core.safety.strain import Strain, eased
from zenrig.core.space import Block

GANTRY = setup_of("weeder").arm


def slid(along_m, **fields):
    return JointState(
        **{"q_rad": (along_m, 0, 0), "width_m": 0, "loads": (0, 0, 0), "powered": True} | fields
    )


def judged(command, held_rad=0.0, measured_rad=0.0, allowed_s=1.0, seen_age_s=0.0):
    holding = None if held_rad is None else Setpoint(rolled(held_rad), 0.05)
    return figures(gate(ARM, command, holding, at(measured_rad), allowed_s, seen_age_s))


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        (to(q_rad=(0,)), "command_range"),
        (to(over(100)), "command_range"),
        (to(-101), "command_range"),
        (to(100), "speed"),
        (to(width_m=-1e-9), "command_range"),
        (to(width_m=over(0.07)), "command_range"),
        (to(width_m=0), None),
        (to(width_m=0.07), None),
    ],
)
def test_a_setpoint_must_fit_the_arm(command, rule):
    assert (judged(command) or [None])[0] == rule


def test_a_sighting_lasts_three_seconds():
    assert (judged(to(), seen_age_s=3.0), judged(to(), seen_age_s=3.1)) == (
        None,
        ("perception_stale", 3.1, 3),
    )


def test_the_first_setpoint_is_where_the_arm_is():
    assert (judged(to(0.03), None), judged(to(-0.031), None)) == (None, ("first_target", 0.031, 0.03))


def test_a_step_may_be_a_fifth_faster_than_motions_are_timed():
    assert judged(to(0.18), allowed_s=0.1) is judged(to(), allowed_s=0.0) is None
    assert judged(to(0.09), -0.091, allowed_s=0.1) == ("speed", 1.81, 1.8)
    assert judged(to(0.01), allowed_s=0.0) == ("speed", 10, 1.8)


def test_a_setpoint_far_from_its_joint_may_only_come_nearer():
    assert judged(to(0.25)) is judged(to(0.29), 0.3) is None
    assert judged(to(0.251)) == ("tracking", 0.251, 0.25)
    assert judged(to(0.3), 0.3) == ("tracking", 0.3, 0.25)


def test_a_sliding_joint_is_judged_and_reported_in_metres():
    def why(along_m, holding, allowed_s=1.0):
        stop = gate(GANTRY, JointCommand(q_rad=(along_m, 0, 0)), holding, slid(0), allowed_s, 0.0)
        return (*figures(stop), stop.unit)

    assert why(0.00314, None) == ("first_target", 0.0031, 0.003, "m")
    assert why(0.12, Setpoint((0, 0, 0), 0)) == ("tracking", 0.12, 0.1, "m")
    assert why(0.02, Setpoint((0, 0, 0), 0), 0.01) == ("speed", 2, 1.8, "m/s")
    for bare in (arm_rules.TRACKING(1.0), arm_rules.TRACKING(None, 1.0)):
        assert in_own_unit(GANTRY, "along", bare) == bare


def test_a_geometric_rule_reports_the_room_left():
    why = gate(ARM, to(2.815), Setpoint(rolled(2.8), 0.05), at(2.8), 1.0, 0.0)
    assert (figures(why), why.unit) == (("joint_limit", -0.004, 0), "rad")


def _with_a_box_where_the_jaw_opens():
    """The moving finger's back is 8 mm beyond the width, so it touches the box from 0.05 m on."""
    centre_m = ARM.chain.fk(rolled(0.0)) @ (0.0585, 0, -0.01, 1)
    box = Block(centre_m=centre_m[:3].tolist(), size_m=(0.001,) * 3)
    return replace(ARM, spec=altered(ARM.spec, safety={"keep_out": (box,)}))


BESIDE_THE_JAW = _with_a_box_where_the_jaw_opens()


@pytest.mark.parametrize(
    ("held_m", "measured_m", "asked_m", "rule"),
    [
        (0.01, 0.01, 0.048, None),
        (0.01, 0.01, 0.07, "keep_out"),
        (0.07, 0.07, 0.01, "keep_out"),
        (0.07, 0.07, 0.062, None),
        (0.01, 0.07, 0.06, None),  # they are on their way through it already
        (0.01, 0.01, None, None),
    ],
)
def test_the_fingers_travel_is_judged_too(held_m, measured_m, asked_m, rule):
    why = trespass(BESIDE_THE_JAW, to(width_m=asked_m), Setpoint(rolled(0.0), held_m), measured_m)
    assert (why and why.rule) == rule


def test_the_arm_waits_for_the_stored_latch_and_a_fresh_reading():
    guard = ArmGuard(ARM)
    guard.offer(to(), 0.0)
    assert guard.decide(0.0).rule == "starting"
    guard.latch_known = True
    guard.offer(to(), 0.0)
    assert (guard.decide(0.0).rule, guard.holding) == ("joints_missing", None)
    guard.read(at(), 0.0)
    assert guard.decide(0.2) is None
    guard.offer(to(0.01), over(0.2))
    assert (figures(guard.decide(over(0.2))), roll_of(guard)) == (("joints_stale", 0.2, 0.2), 0)


@pytest.mark.parametrize(("stamp_s", "age_s"), [(0.0, 1.0), (1.5, 1.5), (9.0, 1.0)])
def test_a_reading_ages_from_its_stamp_unless_that_lies_ahead(stamp_s, age_s):
    assert ready(at(stamp_s=stamp_s), 2.0).decide(3.0).measured == age_s


@pytest.mark.parametrize(
    ("reading", "measured"),
    [(at(q_rad=(0,)), None), (at(loads=(0,)), None), (at(q_rad=(0,), loads=(0,)), None),
     (at(2.84121 + 0.351), 0.351), (at(-2.74385 - 0.351), 0.351)],
)  # fmt: skip
def test_a_reading_that_cannot_be_true_ends_the_stream_and_is_not_kept(reading, measured):
    guard = ready()
    guard.offer(to(0.01), 0.0)
    guard.read(reading, 0.02)
    assert (figures(guard.decide(0.02))[:2], guard.reading) == (("joints_wrong", measured), at())
    assert (step(guard, 0.04, to(0.02)), roll_of(guard)) == ("joints_wrong", 0.01)
    guard.read(reading, 1.0)
    assert guard.decide(1.0).rule == "joints_wrong"


def test_a_joint_may_be_read_a_little_beyond_its_travel():
    assert ready(at(2.84121 + 0.349)).decide(0.0) is None
    assert figures(ready(slid(0.205), model=GANTRY).decide(0.0)) == ("joints_wrong", 0.04, 0.035)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_endless_joint_is_not_read_beyond_what_a_setpoint_can_be(sign):
    *others, last = ARM.linkage.joints
    last = replace(last, variable=replace(last.variable, lower=-math.inf, upper=math.inf))
    endless = replace(ARM, linkage=replace(ARM.linkage, joints=(*others, last)))
    assert figures(ready(at(sign * 99.4), model=endless).decide(0.0)) == ("joints_wrong", 0.4, 0.35)


@pytest.mark.parametrize(
    ("reading", "why"),
    [(at(2.5), None), (at(2.51), ("joints_wrong", 5.01, 5)), (at(2.51, powered=False), None)],
)
def test_a_powered_joint_does_not_jump_by_a_turn(reading, why):
    guard = ready(at(-2.5))
    guard.read(reading, 0.02)
    assert figures(guard.decide(0.02)) == why


@pytest.mark.parametrize(
    ("reading", "held"),
    [
        (at(target_rad=rolled(0.25), target_width_m=0.02, grip_load=1), (0.25, 0.02)),
        (at(target_rad=rolled(0.26), target_width_m=0.2), (0, 0.07)),
        (at(target_rad=(0,), width_m=-0.01), (0, 0)),
        (at(grip_load=0.3), (0, 0)),
        (at(grip_load=0.29), (0, 0.05)),
    ],
)
def test_a_new_guard_adopts_what_the_servos_hold_if_that_can_be_true(reading, held):
    assert ready(reading).holding == (rolled(held[0]), held[1])


def test_powering_the_motors_does_not_move_them():
    guard = ready(at(powered=False, width_m=0.08))
    assert guard.holding is None
    guard.offer(to(0.02, width_m=0.01), 0.0)
    guard.read(at(powered=False), 0.3)
    assert guard.holding == (rolled(0), 0.07)
    guard.read(at(powered=False), over(0.3))
    assert guard.holding is None


def test_motors_that_go_off_are_let_go_after_a_moment():
    guard = ready(now_s=5.0)
    guard.offer(to(), 5.0)
    for now_s, held in ((5.25, True), (5.35, False), (5.9, False)):
        guard.read(at(powered=False, load=1.0), now_s)
        assert bool(guard.holding) == held


def test_a_setpoint_without_a_width_keeps_the_last():
    guard = ready()
    guard.offer(to(0.01, width_m=0.02), 0.0)
    guard.offer(to(0.02), 0.0)
    assert (guard.holding, guard.commanded_by) == ((rolled(0.02), 0.02), "program")


@pytest.mark.parametrize(("now_s", "most_rad"), [(1.0, 0.08), (1.02, 0.116), (1.19, 0.18)])
def test_a_tenth_of_a_second_of_unused_speed_may_be_spent_at_once(now_s, most_rad):
    for share, rule in ((0.99, None), (1.01, "speed")):
        guard = ready(now_s=1.0)
        guard.offer(to(-0.1), 1.0)
        assert step(guard, now_s, to(share * most_rad - 0.1)) == rule


@pytest.mark.parametrize(
    ("seen_s", "world_s", "rule"),
    [(None, 0, None), (7.0, 0, None), (6.9, 0, "perception_stale"), (6.9, 7, None), (10.0, 0, None),
     (10.1, 0, "perception_stale"), (10.1, -math.inf, "perception_stale")],
)  # fmt: skip
def test_a_setpoint_relies_on_the_newer_of_its_sighting_and_the_world_model(seen_s, world_s, rule):
    guard = ready()
    if world_s > -math.inf:
        guard.seen_s = world_s
    assert step(guard, 10.0, to(seen_s=seen_s)) == rule


def test_a_late_setpoint_is_dropped_but_its_stream_may_go_on():
    guard = ready()
    assert step(guard, 0.0, to(0.01, stamp_s=-0.1)) is None
    guard = ready(now_s=1.0)
    guard.offer(to(0.01, stamp_s=0.875), 1.0)
    why = guard.decide(1.0)
    assert (figures(why), roll_of(guard)) == (("command_stale", 0.125, 0.1), 0) and "late" in why.cause
    assert (step(guard, 1.02, to(0.02)), roll_of(guard)) == (None, 0.02)
    guard.offer(to(stamp_s=0.1), 2.0)
    assert (step(guard, 2.29), step(guard, 2.31)) == ("command_stale", None)


@pytest.mark.parametrize("last", [False, True])
def test_a_stream_that_falls_silent_is_reported_for_a_while(last):
    guard = ready()
    guard.offer(to(last=last), 0.0)
    said = [step(guard, now_s) for now_s in (0.1, over(0.1), under(0.6), 0.6)]
    assert said == [None, *[None if last else "command_stale"] * 2, None]
    assert guard.commanded_by is None


@pytest.mark.parametrize(
    ("between", "now_s", "origin", "passes"),
    [
        (None, 0.3, "program", False),
        (None, over(0.3), "program", True),
        (to(), 0.1, "program", False),
        (to(last=True), 0.1, "program", True),
        (None, 0.1, "model", False),
        (None, 0.1, "person", True),
    ],
)
def test_the_rest_of_a_refused_stream_is_refused(between, now_s, origin, passes):
    guard = ready()
    guard.offer(to(1.0), 0.0)
    if between:
        guard.offer(between, 0.05)
    assert step(guard, now_s, to(0.01, origin=origin)) == (None if passes else "speed")
    assert roll_of(guard) == 0.01 * passes


def test_a_persons_stream_is_refused_like_any_other_and_shuts_out_the_rest():
    guard = ready(now_s=1.0)
    guard.offer(to(1.0, origin="person"), 1.0)
    assert step(guard, 1.2, to(origin="person")) == step(guard, 1.4, to(origin="person")) == "speed"
    assert (step(guard, 1.8, to(0.01)), roll_of(guard)) == (None, 0)


def test_a_refusal_is_shown_until_its_stream_has_ended():
    guard = ready()
    guard.offer(to(1.0), 0.0)
    assert (step(guard, 0.3), step(guard, over(0.3))) == ("speed", None)


@pytest.mark.parametrize(("load", "why"), [(0.9, None), (-0.91, ("load", 0.91, 0.9))])
def test_a_joint_may_be_overloaded_for_a_moment(load, why):
    guard = ready()
    guard.offer(to(last=True), 0.0)
    assert step(guard, 0.3, reading=at(load=load)) is None
    guard.read(at(load=load), over(0.3))
    assert figures(guard.decide(0.5)) == why


def test_a_load_counts_only_from_the_first_setpoint():
    guard = ready()
    assert not any([step(guard, 1.0, to(last=True), at(load=1)), step(guard, 1.2, None, at(load=1))])


def test_an_arm_that_is_pushed_off_its_last_setpoint_is_stopped():
    guard = ready()
    guard.offer(to(last=True), 0.0)
    assert step(guard, 0.1, reading=at(0.3)) is step(guard, 0.11, reading=at(0.25)) is None
    guard.read(at(0.26), 0.12)
    assert figures(guard.decide(0.12)) == ("tracking", 0.26, 0.25)


def test_a_latch_is_dated_and_no_setpoint_from_before_its_reset_runs():
    guard = ready()
    guard.set_latch(ESTOP, 1.0)
    assert (step(guard, 1.0, to(0.01)), guard.latch.at_s) == ("estop", 1.0)
    guard.set_latch(None, 1.02)
    assert (step(guard, 1.04, to(0.01, stamp_s=1.01)), roll_of(guard)) == (None, 0)
    assert (step(guard, 1.04, to(0.01, stamp_s=1.03)), roll_of(guard)) == (None, 0.01)


def test_a_halt_stops_the_fingers_and_lets_only_a_persons_new_stream_through():
    guard = ready(now_s=1.0)
    guard.offer(to(width_m=0.0), 1.0)
    guard.set_halt(Halt(action="resume", origin="person", at_s=1.0), 1.0)
    assert (guard.decide(1.0), guard.commanded_by) == (None, "program")
    guard.set_halt(Halt(action="stop", origin="person", at_s=1.02), 1.02)
    assert (step(guard, 1.02), guard.holding.width_m, guard.commanded_by) == ("stopped", 0.05, None)
    jog = to(0.01, origin="person", sender=("jog", 1, 1))
    assert step(guard, 1.04, altered(jog, stamp_s=1.01)) == step(guard, 1.5) == "stopped"
    assert (step(guard, 1.5, jog), roll_of(guard)) == (None, 0.01)


def test_after_a_lost_contact_the_stream_has_ended_and_the_servos_say_what_is_held():
    guard = ready(now_s=1.0)
    guard.offer(to(0.1, last=True), 1.0)
    step(guard, 1.2, reading=at(-0.2))  # it would be eased off
    guard.lose_contact(1.22)
    assert guard.holding is None
    for now_s in (1.24, 1.36, 1.38, 1.4):
        assert step(guard, now_s, reading=at(target_rad=rolled(0.2))) == "contact_lost"
    guard.offer(to(0.21, stamp_s=1.21, origin="person"), 1.3)
    assert roll_of(guard) == 0.2


def strained(measured_rad=-0.2, model=ARM, **fields):
    """A joint that is blocked 0.3 rad short of its setpoint, and the stop for that at 0.2 s."""
    guard = ready(model=model)
    guard.offer(to(0.1, last=True, **fields), 0.0)
    assert step(guard, 0.2, reading=at(measured_rad)) == "tracking"
    return guard


def settled(guard, reading):
    for now_s in (0.6, 0.75, 0.77):
        step(guard, now_s, reading=reading)
    return roll_of(guard)


@pytest.mark.parametrize(("measured_rad", "held_rad"), [(-0.399, -0.369), (-0.4, 0.1), (0.5, 0.47)])
def test_an_arm_eases_off_unless_it_is_further_away_than_any_blockage_leaves_it(measured_rad, held_rad):
    assert settled(strained(), at(measured_rad)) == pytest.approx(held_rad)


def test_an_arm_does_not_ease_off_into_a_limit():
    guard = ready(at(2.6))
    guard.offer(to(2.6, last=True), 0.0)
    assert step(guard, 0.2, reading=at(2.9)) == "tracking"
    assert settled(guard, at(2.9)) == 2.6


@pytest.mark.parametrize(("roll_rad", "held_rad"), [(0.1, -0.07), (0.11, 0.11)])
def test_only_a_new_motion_calls_off_the_easing(roll_rad, held_rad):
    guard = strained()
    assert step(guard, 0.55, to(roll_rad, last=True), at(-0.1)) is None
    assert settled(guard, at(-0.1)) == pytest.approx(held_rad)


def test_no_other_stop_eases_the_arm_off():
    guard = ready()
    guard.offer(to(0.1), 0.0)
    assert step(guard, 0.02, to(1.0)) == "speed"
    assert settled(guard, at()) == 0.1


def test_motors_that_went_off_have_nothing_to_ease():
    guard = strained()
    step(guard, 0.55, reading=at(powered=False))
    assert settled(guard, at(target_rad=rolled(0.2))) == 0.2


@pytest.mark.parametrize(("gain_m", "stalled"), [(0.00099, True), (0.00101, False)])
def test_a_stall_is_too_little_gain_by_a_reading_that_was_taken_a_tenth_of_a_second_later(gain_m, stalled):
    strain = Strain(to(), 0.0)

    def take(along_m, now_s):
        return strain.stalled(GANTRY, (-0.1, 0.01, 0), (-along_m, 0.02, 0), now_s, now_s)

    assert [take(0.0, now_s) for now_s in (-0.5, 0.0, under(0.1), 0.1)] == [False] * 4
    assert take(gain_m, 0.11) is stalled
    assert stalled or [take(gain_m, now_s) for now_s in (0.12, 0.22, 0.23)] == [False, False, True]


def test_a_joint_keeps_a_small_lead_unless_it_is_overloaded():
    reading = slid(0, loads=(0.9, 0, -0.91))
    assert eased(GANTRY, (0.1, -0.1, 0.1), reading) == pytest.approx((0.003, -0.003, 0))


@pytest.mark.parametrize(
    ("stop_s", "reading", "held_m"),
    [
        (0.05, at(), 0.05),
        (0.051, at(), 0.0),
        (0.0, at(width_m=0.003), 0.0),
        (0.0, at(width_m=0.0031), 0.0031),
        (0.0, at(width_m=0.08), 0.07),
        (0.0, at(grip_load=0.3), 0.0),
    ],
)
def test_a_stop_halts_moving_fingers_by_a_fresh_reading_and_only_once(stop_s, reading, held_m):
    guard = ready(reading)
    guard.offer(to(width_m=0.0), 0.0)
    guard.set_latch(ESTOP, stop_s)
    guard.decide(stop_s)
    assert guard.holding.width_m == held_m
    step(guard, 0.1, reading=at(width_m=0.03))
    assert guard.holding.width_m == (0.03 if stop_s > 0.05 else held_m)


@pytest.mark.parametrize(("width_m", "held_m"), [(None, 0.05), (0.01, 0.01)])
def test_only_a_new_width_calls_off_the_stop_of_the_fingers(width_m, held_m):
    guard = ready()
    guard.offer(to(width_m=0.02), 0.0)
    guard.set_latch(None, 0.1)
    guard.offer(to(width_m=width_m), 0.1)
    step(guard, 0.12)
    assert guard.holding.width_m == held_m


def test_fingers_that_got_no_setpoint_are_left_alone_by_a_stop():
    guard = ready(at(target_width_m=0.02))
    guard.set_latch(ESTOP, 0.0)
    guard.decide(0.0)
    assert guard.holding.width_m == 0.02


def test_fingers_that_are_at_their_width_keep_their_setpoint_in_a_stop():
    guard = ready()
    guard.offer(to(width_m=0.049), 0.0)
    guard.set_latch(ESTOP, 0.0)
    guard.decide(0.0)
    assert guard.holding.width_m == 0.049


def test_a_stop_needs_no_powered_motors():
    guard = ready()
    guard.offer(to(width_m=0.0), 0.0)
    guard.set_latch(ESTOP, 0.1)
    assert (step(guard, 0.4, reading=at(powered=False)), guard.holding) == ("estop", None)


FENCED = replace(
    GANTRY,
    spec=altered(GANTRY.spec, safety={"keep_out": (Block(centre_m=(0.033, 0, 0.15), size_m=(0.02,) * 3),)}),
)


@pytest.mark.parametrize("measured_m", [0.0, 0.1, -0.02])
def test_a_step_may_go_right_up_to_a_box_whatever_the_fingers_wrongly_read(measured_m):
    def why(along_m):
        return figures(
            trespass(FENCED, JointCommand(q_rad=(along_m, 0, 0)), Setpoint((0, 0, 0), 0), measured_m)
        )

    assert (why(0.0199), why(0.021)) == (None, ("keep_out", -0.001, 0))


def test_a_joint_that_is_only_late_is_not_stopped_while_setpoints_come():
    guard = ready(now_s=5.0)
    guard.offer(to(), 5.0)
    assert step(guard, 5.05, reading=at(0.3)) is None


def test_opening_fingers_stop_too():
    guard = ready()
    guard.offer(to(width_m=0.07), 0.0)
    guard.set_latch(ESTOP, 0.0)
    guard.decide(0.0)
    assert guard.holding.width_m == 0.05


def test_after_a_lost_contact_the_fingers_keep_the_servos_setpoint():
    guard = ready()
    guard.offer(to(width_m=0.02), 0.0)
    guard.lose_contact(0.02)
    step(guard, 0.04, reading=at(target_width_m=0.02))
    assert guard.holding.width_m == 0.02


def test_a_wrong_reading_before_any_stream_refuses_none():
    guard = ready(at(q_rad=(0,)))
    assert (step(guard, 0.02, to(0.01)), roll_of(guard)) == (None, 0.01)
