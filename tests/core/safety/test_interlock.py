"""An arm and the base that carries it take turns."""

import pytest
from built_in import setup_of
from figures import figures, over
from wrist_bench import ARM, ESTOP, at, ready, roll_of, rolled, step, to
from zenrig.core.messages.interlock import ArmReport, BaseReport
from zenrig.core.messages.motion import Halt
from zenrig.core.safety import interlock
from zenrig.core.safety.arm_guard import ArmGuard
from zenrig.core.safety.carried_guard import CarriedGuard, StowingGuard, guard_for

STOWED, CLAIMED = ArmReport(stop=None), ArmReport(stop=None, claim_s=0.0)


def base(now_s=0.0, **fields):
    return BaseReport(**{"stamp_s": now_s, "latch": None, "standing": True} | fields)


def carried(first=None, now_s=0.0, **fields):
    guard = ready(first, now_s, StowingGuard)
    guard.follow(base(now_s, **fields), now_s)
    return guard


@pytest.mark.parametrize(("tine_low", "limit_s"), [(False, 0.3), (True, 0.06)])
def test_the_base_needs_a_fresh_report_of_the_arm(tine_low, limit_s):
    report = ArmReport(stop=None, tine_low=tine_low)
    assert interlock.base_stop(report, limit_s) is None
    assert figures(interlock.base_stop(report, over(limit_s))) == ("arm_silent", limit_s, limit_s)
    assert interlock.base_stop(None, 0.0).rule == "arm_missing"


def test_the_base_stands_for_the_arms_stop_or_claim_and_grants_only_while_it_stands():
    assert interlock.base_stop(ArmReport(stop=ESTOP, claim_s=1.0), 0.0) == ESTOP
    assert interlock.base_stop(CLAIMED, 0.0).rule == "arm_out"
    assert interlock.grant(CLAIMED, True) == 0.0
    assert (
        interlock.grant(CLAIMED, False)
        is interlock.grant(STOWED, True)
        is interlock.grant(None, True)
        is None
    )


def test_the_arm_needs_a_fresh_report_of_the_base_and_no_latch_on_either_side():
    assert ready(kind=StowingGuard).decide(0.0).rule == "base_missing"
    guard = carried()
    assert (guard.decide(0.25).rule, step(guard, 0.3), step(guard, over(0.3))) == (
        "joints_stale",
        None,
        "base_silent",
    )
    guard.follow(base(9.0), 1.0)
    assert figures(guard.decide(1.5)) == ("base_silent", 0.5, 0.3)
    guard.follow(base(1.25), 1.5)
    assert guard.decide(2.0).measured == 0.75
    guard.set_latch(ESTOP, 2.0)
    assert guard.decide(2.0) == guard.report(2.0).estop == guard.latch
    assert carried(latch=ESTOP).decide(0.0) == ESTOP


def test_the_arm_moves_only_once_its_very_claim_is_granted():
    guard = carried(now_s=1.0)
    guard.offer(to(0.01, stamp_s=1.0), 1.0)
    for now_s, granted_s, roll_rad in ((1.02, None, 0), (1.04, 0.5, 0), (1.06, 1.0, 0.01)):
        assert guard.report(now_s).claim_s == 1.0
        guard.follow(base(now_s, granted_s=granted_s), now_s)
        assert roll_of(guard) == roll_rad
    guard.offer(to(0.02, stamp_s=1.07), 1.07)
    guard.follow(base(1.08, granted_s=1.0), 1.08)
    assert roll_of(guard) == 0.02


@pytest.mark.parametrize(("granted_s", "roll_rad"), [(0.1, 0.01), (over(0.1), 0)])
def test_a_setpoint_waits_for_the_grant_no_longer_than_it_lasts(granted_s, roll_rad):
    guard = carried()
    guard.offer(to(0.01), 0.0)
    guard.follow(base(granted_s, granted_s=0.0), granted_s)
    assert (guard.decide(granted_s), roll_of(guard)) == (None, roll_rad)


def test_an_arm_does_not_stop_a_base_that_drives():
    guard = carried(standing=False)
    assert (step(guard, 0.0, to(0.01)), guard.report(0.0)) == ("base_moving", STOWED)


def test_no_setpoint_from_before_the_reset_of_the_bases_latch_runs():
    guard = carried(now_s=1.0, latch=ESTOP)
    guard.follow(base(1.04, granted_s=1.05), 1.04)
    guard.follow(base(1.05, granted_s=1.05), 1.05)
    for stamp_s, roll_rad in ((1.03, 0), (1.04, 0.01)):
        guard.offer(to(0.01, stamp_s=stamp_s), 1.05)
        assert roll_of(guard) == roll_rad


def test_the_bases_halt_is_the_arms_and_acts_once():
    halt = Halt(action="pause", origin="person", at_s=0.0)
    guard = carried(halt=halt, granted_s=0.02)
    assert guard.decide(0.0).rule == "paused"
    guard.offer(to(0.01, origin="person"), 0.02)
    guard.follow(base(0.04, halt=halt, granted_s=0.02), 0.04)
    assert (guard.decide(0.04), roll_of(guard)) == (None, 0.01)


@pytest.mark.parametrize(
    ("reading", "why"),
    [
        (at(0.1), None),
        (at(0.101, target_rad=rolled(0.0)), ("arm_out", 0.101, 0.1)),
        (at(target_rad=rolled(0.2)), ("arm_out", 0.2, 0.1)),
        (at(0.2, powered=False), ("arm_out", 0.2, 0.1)),
        (at(0.2, stamp_s=-1.0), ("joints_stale", 1.0, 0.2)),
        (at(q_rad=(0,)), ("joints_wrong", None, None)),
    ],
)
def test_the_base_is_held_unless_joints_and_setpoints_are_known_to_be_at_home(reading, why):
    report = carried(reading).report(0.0)
    assert (figures(report.stop), report.claim_s) == (why, 0.0)


def test_a_sliding_joint_that_is_out_is_reported_in_metres():
    guard = ready(at(q_rad=(0.02, 0, 0), loads=(0, 0, 0)), kind=StowingGuard, model=setup_of("weeder").arm)
    assert figures(guard.report(0.0).stop) == ("arm_out", 0.02, 0.01)


def test_an_arm_that_stirs_claims_the_robot_until_it_has_rested():
    guard = carried()

    def claim_s(now_s, roll_rad):
        guard.read(at(roll_rad), now_s)
        return guard.report(now_s).claim_s

    assert [claim_s(-1.0, 0.02), claim_s(-0.5, 0.03)] == [None, None]
    assert [claim_s(-0.1, 0.031), claim_s(-0.05, 0.05), claim_s(0.0, 0.062)] == [-0.1] * 3
    assert [claim_s(0.3, 0.062), claim_s(over(0.3), 0.09), claim_s(0.4, 0.1)] == [-0.1, None, None]
    assert claim_s(5.0, 0.0) == claim_s(5.2, 0.0) == 5.0


def test_each_robot_gets_the_guard_of_its_kind():
    assert type(guard_for(setup_of("so101").robot, ARM)) is ArmGuard
    assert type(guard_for(setup_of("rover").robot, ARM)) is StowingGuard
    with pytest.raises(NotImplementedError):
        CarriedGuard(ARM).report(0.0)
