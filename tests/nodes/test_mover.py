"""Motions and their skills, judged by the simulator's truth."""

import numpy as np
import pytest
from arm_motions import ARMS, DOWN, MOTION_NODES, thing
from arm_rig import ArmRig
from zenrig.core.errors import GoalFailed, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.arm import TICK_S, Contact, Held, Jog, Move, Step
from zenrig.core.messages.motion import EStop, Reset
from zenrig.core.messages.perception import Holding, Things
from zenrig.core.messages.picking import Pick
from zenrig.core.messages.simulation import SimUpset
from zenrig.core.skills.registry import Operator, find_skill
from zenrig.core.space import Placement
from zenrig.core.table import Item

each_arm = pytest.mark.parametrize("robot", ARMS)
SWING = (Step(q_rad=(1.0, -0.7, 0.3, 1.5, 0)),)


class Moving(ArmRig):
    def __init__(self, robot="so101", items=()):
        super().__init__(robot, items, MOTION_NODES, extra={"operator": Operator})
        self.sent = self.collect(topics.SIM_SERVOS)

    def do(self, name, *arguments, **named):
        return self.result_of(self.set_off(find_skill(name).bind(*arguments, **named), "operator"), 60)

    def tool_m(self):
        return self.tool_pose()[:3, 3]


@each_arm
def test_the_tool_arrives_within_about_a_millimetre(robot):
    rig, place_m = Moving(robot), np.array([ARMS[robot] - 0.02, 0.04, 0.06])
    rig.do("move", place_m.tolist())
    assert rig.tool_m() == pytest.approx(place_m, abs=0.0015)
    rig.do("move_by", [0, -0.05, -0.02])
    assert rig.tool_m() - place_m == pytest.approx((0, -0.05, -0.02), abs=0.0025)
    before = rig.tool_pose()
    rig.do("turn", 0.6)
    assert (before[:3, :3].T @ rig.tool_pose()[:3, 0]) == pytest.approx(
        (np.cos(0.6), np.sin(0.6), 0), abs=0.03
    )
    assert rig.tool_m() == pytest.approx(before[:3, 3], abs=0.0025)


@each_arm
def test_a_grip_is_limited_and_lasts_through_moves_restarts_and_an_estop(robot):
    out_m = ARMS[robot]
    rig = Moving(robot, [Item(name="cube", colour="red", pose=(out_m, 0, 0))])
    x_m, turned = out_m - 0.018 * rig.arm.spec.gripper.fixed_jaw, {"approach": DOWN, "across": (1, 0, 0)}
    near = {"straight": True, "contact": Contact(centre_m=(out_m, 0)), **turned}
    steps = (
        Step(xyz_m=(x_m, 0, 0.06), width_m=0.044, **turned),
        Step(xyz_m=(x_m, 0, 0.006), grip=True, **near),
        Step(xyz_m=(x_m, 0, 0.06), **near),
    )
    moved = rig.call(topics.MOVE, Move(steps=steps))
    assert moved.gripping and moved.width_m == pytest.approx(0.03, abs=0.002) and moved.grip_load < 1.05
    track_m = rig.arm.chain.fk([truth.q_rad for truth in rig.truths])[:, :3, 3]
    assert not rig.truth.contacts and np.abs(track_m[track_m[:, 2] < 0.035, :2] - (x_m, 0)).max() < 0.003
    count = len(rig.sent)
    for node in ("arm", "mover"):
        rig.kill(node)
        rig.run(0.3)
        rig.launch(node)
    rig.run(0.3)
    assert len(rig.sent) == count
    rig.do("home")
    rig.call(topics.ESTOP, EStop())
    rig.hosts["arm"].close()
    rig.run(2.5)
    assert rig.item_pose("cube")[:3, 3] == pytest.approx(rig.tool_m(), abs=0.03)


@each_arm
def test_the_hand_turns_also_while_it_is_tilted(robot):
    rig = Moving(robot)
    rig.do("jog", 3, -1, 0.5)
    before = rig.tool_pose()
    rig.do("turn", -0.5)
    turned = before[:3, :3].T @ rig.tool_pose()[:3, 0]
    assert turned == pytest.approx((np.cos(0.5), -np.sin(0.5), 0), abs=0.04)


@pytest.mark.parametrize("closing_s", [0.04, 0.1, 0.16])
def test_an_arm_that_was_stopped_with_its_fingers_round_a_thing_comes_home(closing_s):
    rig = ArmRig("so101", [Item(name="cube", colour="red", pose=(0.2, 0.05, 0))])
    sent, _ = rig.collect(topics.SIM_SERVOS), rig.begin(topics.PICK, Pick(thing="red"))
    assert rig.run(20, until=lambda: sent and sent[-1].width_m == 0)
    rig.run(closing_s)
    rig.call(topics.ESTOP, EStop())
    rig.run(0.5)
    rig.call(topics.RESET, Reset(origin="person"))
    rig.call(topics.MOVE, Move(steps=(Step(home=True),)))
    assert rig.truth.q_rad == pytest.approx(rig.arm.spec.home_rad, abs=0.06)


def test_a_pick_that_was_stopped_just_before_closing_can_be_asked_for_again():
    rig = ArmRig("so101", [Item(name="cube", colour="red", pose=(0.2, 0.05, 0))])
    rig.begin(topics.PICK, Pick(thing="red"))
    assert rig.run(20, until=lambda: rig.truths and rig.tool_pose()[2, 3] < 0.009)
    rig.call(topics.ESTOP, EStop())
    rig.run(0.5)
    rig.call(topics.RESET, Reset(origin="person"))
    rig.call(topics.PICK, Pick(thing="red"))
    assert rig.item_pose("cube")[2, 3] > 0.06


def test_what_is_held_keeps_clear_of_the_table():
    rig = Moving()
    rig.do("move", [0.2, 0, 0.075])
    rod = Held(size_m=(0.02, 0.02, 0.07), placement=Placement(xyz_m=(0.01, 0, 0)))
    rig.publish(topics.HOLDING, Holding(id=1, held=rod))
    rig.do("move", [0.2, 0, 0.04])  # the fingers are empty, whatever was said
    rig.do("move", [0.2, 0, 0.075])
    reading = rig.hosts["arm"].node.arm.deliver
    rig.hosts["arm"].node.arm.deliver = lambda state: reading(state.model_copy(update={"grip_load": 1.0}))
    rig.run(0.1)
    with pytest.raises(GoalFailed, match="the held object would come too near the table"):
        rig.do("move", [0.2, 0, 0.04])
    assert 0.04 < rig.do("jog", "z", -1, 2).xyz_m[2] < 0.062


def test_closing_on_nothing_is_no_grip():
    rig = Moving()
    assert rig.do("open").width_m == pytest.approx(0.07, abs=0.003)
    closed = rig.do("close")
    assert closed.width_m < 0.003 and not closed.gripping


def test_a_bad_last_step_is_refused_before_the_motors_come_on():
    rig = Moving()
    rig.publish(topics.THINGS, Things(things=(thing(1, 0.22, 0),)))
    with pytest.raises(GoalFailed, match=r"step 2: .* the red block"):
        rig.call(topics.MOVE, Move(steps=(*SWING, Step(xyz_m=(0.22, 0, 0.02), approach=DOWN))))
    assert not rig.sent


def test_an_arm_that_is_held_just_short_has_not_arrived():
    rig = Moving()
    rig.do("move", [0.22, 0, 0.06])
    rig.publish(topics.SIM_UPSET, SimUpset(blocked=True))
    with pytest.raises(GoalFailed, match=r"did not arrive|overloaded"):
        rig.do("move_by", [0, 0.01, 0])


def test_a_person_takes_over_smoothly_and_a_program_cannot_take_it_back():
    rig = Moving()
    first = rig.begin(topics.MOVE, Move(steps=SWING))
    rig.run(0.7)
    second = rig.begin(topics.MOVE, Move(steps=(Step(home=True),), origin="person"))
    rig.run(0.1)
    with pytest.raises(GoalFailed, match="a person is moving"):
        rig.call(topics.MOVE, Move(steps=SWING))
    assert rig.run(5, until=lambda: second) and isinstance(first[0], GoalInterrupted)
    pans_rad = [setpoint.q_rad[0] for setpoint in rig.sent]
    assert max(pans_rad) < 0 and second[0].q_rad[0] == pytest.approx(-1.5, abs=0.03)
    assert np.abs(np.diff(pans_rad, 2)).max() / TICK_S**2 < rig.arm.spec.max_accel_rps2 * 1.05


def test_a_motion_goes_on_after_a_restart_of_the_arms_node():
    rig = Moving()
    outcome = rig.begin(topics.MOVE, Move(steps=SWING))
    rig.run(0.6)
    rig.kill("arm")
    rig.run(0.3)
    rig.launch("arm")
    assert rig.run(5, until=lambda: outcome) and outcome[0].q_rad[0] == pytest.approx(1.0, abs=0.03)


def test_a_jog_ends_when_its_messages_do():
    rig = Moving()
    for _ in range(10):
        rig.publish(topics.CMD_JOG, Jog(axis=0, speed=1, origin="person"))
        rig.run(0.1)
    rig.run(0.6)
    count = len(rig.sent)
    rig.run(1.0)
    assert len(rig.sent) == count and 0.5 < rig.truth.q_rad[0] + 1.5 < 0.9


@each_arm
def test_a_jog_keeps_its_line_and_ends_above_the_table(robot):
    rig = Moving(robot)
    rig.do("move", [ARMS[robot], 0, 0.06])
    assert rig.do("jog", "z", -1, 2).xyz_m == pytest.approx((ARMS[robot], 0, 0.018), abs=0.009)
    with pytest.raises(GoalFailed, match="too near the table"):
        rig.do("jog", "z", -1)
    assert rig.do("jog", "grip", -1, 0.5).width_m + 0.01 < rig.do("jog", "grip", 1, 0.5).width_m


def test_a_taught_sequence_outlives_its_node_and_is_replayed_in_order():
    rig, places_m = Moving(), ([0.2, 0.08, 0.06], [0.2, -0.08, 0.05])
    for place_m, width_m in zip(places_m, (0.05, 0.01), strict=True):
        rig.do("move", place_m)
        rig.do("open", width_m)
        rig.do("teach", "über/1", append=True)
    with pytest.raises(GoalFailed, match="taught already"):
        rig.do("teach", "über/1")
    rig.do("home")
    rig.kill("teacher")
    rig.launch("teacher")
    rig.truths.clear()
    assert rig.do("replay", "über/1").width_m == pytest.approx(0.01, abs=0.003)
    track_m = rig.arm.chain.fk([truth.q_rad for truth in rig.truths])[:, :3, 3]
    assert np.linalg.norm(track_m - places_m[0], axis=1).min() < 0.003
    assert track_m[-1] == pytest.approx(places_m[1], abs=0.003)
    assert rig.do("forget", "über/1").poses == {}
    with pytest.raises(GoalFailed, match="unknown pose"):
        rig.do("replay", "über/1")


def test_damaged_poses_are_never_overwritten():
    rig, key = Moving(), ("teacher.poses", True)
    rig.storage.values[key] = '{"version": 2}'
    with pytest.raises(GoalFailed, match="unreadable"):
        rig.do("teach", "rest")
    assert rig.storage.values[key] == '{"version": 2}'
