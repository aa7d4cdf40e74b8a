"""Whose command runs, for how long, and what stop and pause do to a stream."""

from contextlib import nullcontext

import pytest
from figures import figures, over, under
from zenrig.core.errors import GoalFailed
from zenrig.core.messages.arm import JointCommand
from zenrig.core.messages.motion import Halt, HaltRequest, Velocity
from zenrig.core.robot import load_robot
from zenrig.core.safety.commands import Arbiter, Precedence
from zenrig.core.safety.halting import Halting, after
from zenrig.core.safety.sweep import STILL

BASE = load_robot("rover").base.model_copy(update={"max_speed_mps": 0.5})
PILOT = ("pilot", 1, 1)


def offered(now_s=0.0, **fields):
    arbiter = Arbiter(BASE)
    arbiter.offer(Velocity(**{"linear_mps": 0.3} | fields), now_s)
    return arbiter


def halt(action, origin="program", at_s=0.0, stopped_s=None):
    return Halt(action=action, origin=origin, at_s=at_s, stopped_s=stopped_s)


def test_a_command_runs_for_a_quarter_of_a_second():
    assert Arbiter(BASE).order(0.0) == (STILL, None, None)
    assert offered().order(0.25) == ((0.3, 0), "program", None)
    twist, _, why = offered().order(over(0.25))
    assert (twist, figures(why)) == (STILL, ("command_stale", 0.25, 0.25))
    assert why.cause == "an outside client fell silent while driving"
    assert offered(linear_mps=0).order(9.0) == (STILL, None, None)


@pytest.mark.parametrize(
    ("stamp_s", "age_s", "cause"),
    [(1.875, 0.625, "pilot fell"), (1.87, 0.63, "commands from pilot arrive late"), (9.0, 0.5, "pilot fell")],
)
def test_a_command_ages_from_its_stamp_unless_that_lies_ahead(stamp_s, age_s, cause):
    why = offered(2.0, stamp_s=stamp_s, sender=PILOT).order(2.5).fault
    assert (why.measured, why.cause[: len(cause)]) == (age_s, cause)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("field", "limit"), [("linear_mps", 0.5), ("angular_rps", 2.0)])
def test_one_percent_too_much_is_trimmed_and_more_is_refused(field, limit, sign):
    def order(value):
        return offered(**{"linear_mps": 0, field: sign * value}).order(0.0)

    assert getattr(order(limit * 1.01).twist, field) == pytest.approx(sign * limit)
    twist, origin, why = order(limit * 1.012)
    assert (twist, origin, figures(why)) == (STILL, "program", ("command_range", limit * 1.012, limit))


def test_a_person_shuts_out_the_others_for_a_second():
    arbiter = offered(origin="person")
    arbiter.offer(Velocity(linear_mps=0.1), under(1.0))
    assert arbiter.order(1.0).twist == STILL
    for now_s in (1.0, 1.1):
        arbiter.offer(Velocity(linear_mps=now_s / 10), now_s)
        assert arbiter.order(now_s).twist == (now_s / 10, 0)


@pytest.mark.parametrize(("stamp_s", "runs"), [(under(2.0), False), (2.0, True), (0.0, True)])
def test_no_command_from_before_a_void_runs(stamp_s, runs):
    arbiter = offered(2.0)
    arbiter.void(2.0)
    assert arbiter.order(2.0).twist == STILL
    arbiter.offer(Velocity(linear_mps=0.1, stamp_s=stamp_s), 2.1)
    assert (arbiter.order(2.1).twist != STILL) == runs


@pytest.mark.parametrize(
    ("command", "ends"),
    [
        (Velocity(), True),
        (Velocity(linear_mps=0.1), False),
        (Velocity(angular_rps=0.1), False),
        (JointCommand(q_rad=(0,), last=True), True),
        (JointCommand(q_rad=(0,)), False),
    ],
)
def test_a_stream_that_was_cut_stays_out_after_a_new_order_until_it_ends(command, ends):
    precedence = Precedence()
    precedence.halting.heed(halt("stop"))
    assert not precedence.admits(command, 0.0)
    precedence.halting.heed(halt("order"))
    assert precedence.admits(command, 0.1) == ends


@pytest.mark.parametrize(("action", "rule"), [("stop", "stopped"), ("pause", "paused")])
def test_a_halt_is_the_reason_while_no_command_is_in_force(action, rule):
    for arbiter in (Arbiter(BASE), offered(linear_mps=0)):
        arbiter.halting.heed(halt(action, "model", 3.0))
        why = arbiter.order(4.0).fault
        assert (why.rule, why.cause, why.at_s) == (rule, f"a model said {action}", 3.0)


def test_under_a_halt_only_a_persons_new_stream_passes():
    halting = Halting()
    assert halting.admits("old stick", "person", False, 0.0)
    halting.heed(halt("pause"))
    assert not halting.admits("old stick", "person", False, 0.1)
    assert not halting.admits("pilot", "program", False, 0.1)
    assert halting.admits("new stick", "person", False, 0.1)
    assert halting.reason(0.1).rule == "paused"


@pytest.mark.parametrize(
    ("word", "now_s", "passes"),
    [
        (halt("order"), 0.5, False),
        (halt("order"), over(0.5), True),
        (halt("resume"), 0.1, True),
        (None, 0.1, False),
    ],
)
def test_a_cut_ends_with_half_a_second_of_silence_or_a_resume(word, now_s, passes):
    halting = Halting()
    halting.admits("pilot", "program", False, 0.0)
    halting.heed(halt("stop"))
    halting.heed(word)
    assert halting.reason(now_s) is None
    assert halting.admits("pilot", "program", False, now_s) == passes


def test_a_stream_that_will_not_cease_is_named_from_half_a_second_after_the_order():
    halting = Halting()
    halting.heed(halt("stop"))
    halting.admits("pilot", "program", False, 1.0)
    halting.heed(halt("order", at_s=1.0))
    halting.admits("pilot", "program", False, 1.5)
    assert halting.reason(1.5) is None
    halting.admits("pilot", "program", False, 1.75)
    halting.admits("other", "program", False, 2.0)
    why = halting.reason(2.2)
    assert (why.cause, why.at_s) == ("pilot has not ceased to send since a stop", 1.0)
    assert halting.reason(2.25) is None
    halting.heed(None)
    assert halting.reason(2.2) is None


@pytest.mark.parametrize(
    ("before", "action", "origin", "then"),
    [
        (None, "stop", "model", halt("stop", "model", 5, 5)),
        (None, "order", "model", halt("order", "model", 5)),
        (halt("resume", "person", 1, 0.5), "order", "model", halt("resume", "person", 1, 0.5)),
        (halt("resume", "person", 1, 0.5), "pause", "model", halt("pause", "model", 5, 0.5)),
        (halt("stop", "person", 1, 1), "pause", "model", halt("stop", "person", 5, 5)),
        (halt("pause", "program", 1), "stop", "model", halt("stop", "model", 5, 5)),
        (halt("pause", "program", 1), "pause", "person", halt("pause", "person", 5)),
        (halt("stop", "person", 2, 2), "order", "person", halt("order", "person", 5, 2)),
        (halt("stop", "program", 1, 1), "resume", "model", halt("resume", "model", 5, 1)),
        (halt("stop", "program", 3, 3), "resume", "person", None),  # a repeat of an old one
        (halt("stop", "program", 3, 3), "order", "person", None),  # it was given before the stop
        (halt("stop", "person", 1, 1), "resume", "model", None),
    ],
)
def test_no_word_weakens_a_halt_unless_it_may_end_it(before, action, origin, then):
    request = HaltRequest(action=action, origin=origin, given_s=2.0)
    if then:
        assert after(before, request, 5.0) == then
    else:
        with pytest.raises(GoalFailed, match="stopped the robot"):
            after(before, request, 5.0)


@pytest.mark.parametrize(
    ("stops", "lifted"),
    [
        ([("person", "butler")], True),
        ([("person", "butler"), ("person", "butler")], True),
        ([("person", "guest"), ("person", "butler")], False),
        ([("program", ""), ("person", "butler"), ("model", "guest")], True),
        ([("person", "")], False),
        ([("person", "guest")], False),
        ([("person", ""), ("person", "butler")], False),
        ([("person", "butler"), ("person", ""), ("person", "butler")], False),
    ],
)
def test_a_person_far_away_ends_no_other_persons_stop(stops, lifted):
    held = None
    for origin, via in stops:
        held = after(held, HaltRequest(action="stop", origin=origin, via=via), 1.0)
    assert not after(held, HaltRequest(action="resume", origin="person"), 2.0).holds
    with nullcontext() if lifted else pytest.raises(GoalFailed):
        after(held, HaltRequest(action="resume", origin="person", via="butler"), 2.0)


def test_only_a_persons_halt_names_whom_it_came_through():
    halts = [
        after(None, HaltRequest(action="stop", origin=one, via="butler"), 1.0) for one in ("person", "model")
    ]
    assert [one.via for one in halts] == ["butler", ""]


def test_a_plain_client_may_resume_without_saying_when_but_may_not_order():
    held = halt("stop", "program", 3, 3)
    assert after(held, HaltRequest(action="resume"), 5.0) == halt("resume", "program", 5, 3)
    with pytest.raises(GoalFailed, match="stopped the robot"):
        after(held, HaltRequest(action="order"), 5.0)


def test_of_several_streams_that_will_not_cease_the_oldest_is_named():
    halting = Halting()
    for word, now_s in (("stop", 0.0), ("order", 0.4), ("order", 0.8)):
        halting.heed(halt(word))
        assert not any(halting.admits(sender, "program", False, now_s) for sender in ("first", "second"))
    assert halting.reason(0.8).cause.startswith("first")
