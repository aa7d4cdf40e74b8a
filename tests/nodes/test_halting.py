"""Stop and pause, through the skills, on each kind of robot."""

import math

import pytest
from arm_rig import ArmRig
from hypothesis import given, settings
from hypothesis import strategies as st
from known_pose import KnownPose
from made_sightings import Made, crop_row
from rig import Rig
from weeder_rig import WeederRig
from zenrig.core.errors import GoalFailed, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.motion import EStop, HaltRequest, Velocity
from zenrig.core.messages.weeding import WeedRow
from zenrig.core.runtime.node import Node
from zenrig.core.runtime.ports import every
from zenrig.core.safety.halting import after
from zenrig.core.skills.registry import Operator, Skill, find_skill
from zenrig.core.table import Item

SPEAKERS = {who: type(who, (Operator,), {"origin": who}) for who in ("person", "program", "model")}
RED = Item(name="red", colour="red", pose=(0.21, -0.04, 0.3))
NEAR = (1.9, 2.0)


class Streamer(Node):
    @every(0.05)
    def drive(self):
        self.publish(topics.CMD_VELOCITY, Velocity(angular_rps=0.5))


def begin(rig, who, skill, *arguments):
    return rig.set_off((find_skill(skill) if isinstance(skill, str) else Skill(skill)).bind(*arguments), who)


def ended(rig, outcome):
    assert rig.run(40, until=lambda: outcome)
    return outcome[0]


def do(rig, *order):
    return ended(rig, begin(rig, *order))


class Rover(Rig):
    def __init__(self, nodes=(), **extra):
        super().__init__(nodes=("simulator", "lidar", "drive", *nodes), extra=SPEAKERS | extra)
        self.motors, self.states = self.collect(topics.SIM_MOTORS), self.collect(topics.SIM_STATE)
        self.statuses = self.collect(topics.SAFETY)

    @property
    def driven(self):
        return bool(self.motors and (self.motors[-1].left_rps or self.motors[-1].right_rps))

    def moves_within(self, duration_s):
        return self.run(duration_s, until=lambda: self.driven)


def under_way():
    rig = Rover(("planner", "controller"), known_pose=KnownPose)
    outcome = begin(rig, "program", "go_to", NEAR)
    assert rig.run(5, until=lambda: rig.states and rig.states[-1].linear_mps > 0.2)
    return rig, outcome


def test_a_persons_stop_ends_a_goal_refuses_retries_and_yields_to_their_next_order():
    rig, outcome = under_way()
    do(rig, "person", "stop")
    assert not rig.driven
    assert isinstance(ended(rig, outcome), GoalInterrupted) and "a person stopped" in str(outcome[0])
    for who in ("program", "model"):
        for retry in (("go_to", NEAR), ("drive", 0.2), ("resume",)):
            assert "a person stopped" in str(do(rig, who, *retry))
    assert not rig.moves_within(0.5)
    assert (rig.statuses[-1].intervention.rule, rig.statuses[-1].latch) == ("stopped", None)
    assert do(rig, "person", "go_to", NEAR).pose.distance_to(NEAR) < 0.15


def test_a_paused_goal_outlasts_its_timeouts_and_arrives():
    rig, outcome = under_way()
    do(rig, "person", "pause")
    assert not rig.moves_within(12) and not outcome
    do(rig, "person", "resume")
    assert ended(rig, outcome).pose.distance_to(NEAR) < 0.15


@pytest.mark.parametrize("ending", [("drive", 0.0, 0.3, 0.2), ("stop",), ("estop",)])
def test_a_new_order_a_stop_or_a_latch_ends_a_paused_goal(ending):
    rig, outcome = under_way()
    do(rig, "person", "pause")
    assert do(rig, "person", *ending) is None
    assert isinstance(ended(rig, outcome), GoalFailed)
    do(rig, "person", "resume")
    assert not rig.moves_within(0.5)


@pytest.mark.parametrize("who", ["person", "program"])
def test_a_stream_stays_stopped_through_the_joystick_a_restart_and_a_new_order(who):
    rig = Rover(streamer=Streamer)
    assert rig.moves_within(2)
    do(rig, who, "stop")
    rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.2, origin="person"))
    assert rig.moves_within(0.1)
    rig.run(0.4)
    assert not rig.moves_within(1.5)
    rig.kill("drive")
    rig.launch("drive")
    assert not rig.moves_within(1)
    assert do(rig, who, "drive", 0.1, 0.0, 0.3) is None
    rig.run(0.1)
    assert not rig.moves_within(1.5)
    assert rig.statuses[-1].intervention.cause.startswith("streamer")
    do(rig, who, "resume")
    assert rig.moves_within(0.5)


def test_a_skill_that_is_stopped_between_two_motions_makes_no_second_one():
    async def twice(robot):
        await robot.sleep(1.0)
        await find_skill("drive").function(robot, 0.2)

    rig = Rover()
    outcome = begin(rig, "person", twice)
    rig.run(0.6)
    do(rig, "model", "stop")
    assert isinstance(ended(rig, outcome), GoalInterrupted) and not rig.moves_within(1)


def test_a_timed_drive_goes_on_for_what_was_left_and_a_programs_order_waits_for_resume():
    rig = Rover()
    rig.run(0.5)
    outcome = begin(rig, "person", "drive", 0.2, 0.0, 2.0)
    rig.run(1.0)
    do(rig, "person", "pause")
    waiting = begin(rig, "program", "drive", 0.2, 0.0, 0.1)
    assert not rig.moves_within(3) and not outcome and not waiting
    do(rig, "person", "resume")
    assert ended(rig, outcome) is None and waiting
    assert rig.states[-1].pose.x_m == pytest.approx(1.0 + 0.2 * 2.0, abs=0.06)


def test_neither_an_order_nor_resume_clears_a_latch():
    rig = Rover()
    rig.call(topics.ESTOP, EStop())
    for word in ("stop", "pause"):
        assert do(rig, "person", word) is None
    for order in (("resume",), ("drive", 0.2)):
        assert "latched" in str(do(rig, "person", *order))
    assert rig.statuses[-1].latch and not rig.moves_within(0.3)


def holds_still(rig, duration_s):
    held = rig.collect(topics.JOINTS)
    rig.run(duration_s)
    return len({(state.target_rad, state.target_width_m) for state in held}) == 1


def test_a_pick_goes_on_after_each_pause_and_a_stop_keeps_the_grip():
    rig = ArmRig(items=[RED], extra=SPEAKERS)
    outcome = begin(rig, "program", "pick", "red cube")
    for height_m in (0.08, 0.04):
        assert rig.run(
            20,
            until=lambda at=height_m: rig.truths and math.dist(rig.tool_pose()[:3, 3], (0.21, -0.04, 0)) < at,
        )
        do(rig, "person", "pause")
        assert holds_still(rig, 2.5) and not outcome
        do(rig, "person", "resume")
    assert rig.run(20, until=lambda: rig.item_pose("red")[2, 3] > 0.035)
    do(rig, "person", "stop")
    assert holds_still(rig, 1.0) and rig.item_pose("red")[2, 3] > 0.03
    assert isinstance(outcome[0], GoalInterrupted)
    assert do(rig, "person", "home").gripping


def test_a_relative_move_that_was_paused_is_made_once():
    rig = ArmRig(nodes=("arm_simulator", "arm", "mover"), extra=SPEAKERS)
    start_m = do(rig, "program", "move", (0.2, 0.0, 0.04)).xyz_m
    outcome = begin(rig, "program", "move_by", (0.0, 0.08, 0.0))
    assert rig.run(5, until=lambda: rig.tool_pose()[1, 3] > 0.03)
    for word in ("pause", "resume"):
        do(rig, "program", word)
    assert ended(rig, outcome).xyz_m[1] - start_m[1] == pytest.approx(0.08, abs=0.005)
    do(rig, "program", "stop")
    assert do(rig, "person", "jog", "z", 1.0).xyz_m[2] > start_m[2] + 0.005


@pytest.mark.parametrize("word", ["stop", "pause"])
def test_a_weeder_that_is_halted_in_a_strike_lifts_its_tine_and_stands(word):
    weeds = [Made("weed", 0.62, 0.1), Made("weed", 0.88, -0.1)]
    rig = WeederRig(crop_row(0.5, 1.6) + weeds)
    outcome = rig.begin(topics.WEED_ROW, WeedRow(length_m=1.1))
    assert rig.run(5, until=lambda: rig.strikes)
    rig.call(topics.HALT, HaltRequest(action=word, origin="person"))
    rig.run(1.5)
    assert rig.tip_m[2] > 0.07 and abs(rig.state.linear_mps) < 1e-3 and rig.drag_m < 0.01
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    if word == "stop":
        assert isinstance(outcome[0], GoalInterrupted)
        assert not rig.run(0.5, until=lambda: rig.state.linear_mps > 1e-3)
    else:
        assert ended(rig, outcome).driven_m == pytest.approx(1.1, abs=0.03) and rig.hits(weeds[1]) == 1


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.sampled_from(["stop", "pause"]),
    st.lists(
        st.tuples(
            st.sampled_from(["stop", "pause", "resume", "order"]), st.sampled_from(["program", "model"])
        )
    ),
)
def test_nothing_that_programs_and_models_ask_ends_a_persons_halt(word, requests):
    halt = after(None, HaltRequest(action=word, origin="person"), 0.0)
    for now_s, (action, origin) in enumerate(requests, 1):
        try:
            halt = after(halt, HaltRequest(action=action, origin=origin, given_s=now_s), now_s)
        except GoalFailed:
            assert action in ("resume", "order")
    assert halt.holds and halt.origin == "person" and (word == "pause" or halt.action == "stop")


@pytest.mark.parametrize("ended_first", [True, False])
def test_an_order_that_overtakes_the_status_counts_only_if_the_stop_had_ended_before_it(ended_first):
    def lift():
        host, request = rig.hosts["person"], HaltRequest(action="resume", origin="person")
        host.act(rig.now_s, lambda: host.node.call(topics.HALT, request))
        rig.run(0.01)

    async def order(robot: Operator) -> None:
        """A skill that moves, so a person's stop refuses it."""

    def late(parcel, now_s, pass_on):
        rig.at(now_s + 0.05 * (parcel.topic is topics.SAFETY), lambda: pass_on(parcel))

    rig = Rover()
    rig.hosts["model"].node.listen(topics.SAFETY)
    do(rig, "person", "stop")
    rig.tamperers.append(late)
    rig.run(0.2)
    if ended_first:
        lift()
    outcome = begin(rig, "model", order)
    rig.run(0.01)
    if not ended_first:
        lift()
    assert isinstance(ended(rig, outcome), GoalInterrupted) != ended_first
