import math

import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig.core.errors import ConfigError, GoalFailed, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Contact, Jog, Move, Step
from zenrig.core.messages.motion import EStop, Reset
from zenrig.core.messages.perception import Calibration, CameraCalibration
from zenrig.core.messages.picking import Pick, Place, Push
from zenrig.core.messages.simulation import SimUpset
from zenrig.core.table import Item

RED = Item(name="red", colour="red", pose=(0.21, -0.04, 0.3))
BLUE = Item(name="blue", colour="blue", pose=(0.2, 0.08, -0.2))
PICK = Pick(thing="red cube")


def table(items=(RED, BLUE), robot="so101", **params):
    return ArmRig(robot, items, changes={"nodes": {"picker": {"params": params}}})


def at(rig, name):
    return rig.item_pose(name)[:3, 3]


def run_until(rig, condition):
    assert rig.run(30.0, until=condition)


def coming_down(rig, below_m=0.075):
    run_until(rig, lambda: rig.truths and math.dist(rig.tool_pose()[:3, 3], (*RED.pose[:2], 0)) < below_m)


def finish(rig, outcome):
    run_until(rig, lambda: outcome)
    return outcome[0]


def assert_holds_still(rig):
    rig.run(0.8)
    before = rig.truth.target_rad
    rig.run(2.0)
    assert rig.truth.target_rad == before


def test_a_thing_is_picked_by_a_point_and_placed_at_one():
    rig = table()
    assert rig.call(topics.PICK, Pick(thing=RED.pose[:2])).thing.colour == "red"
    assert at(rig, "red")[2] > 0.07
    with pytest.raises(GoalFailed, match="the gripper holds the red cube"):
        rig.call(topics.PICK, Pick(thing="blue"))
    with pytest.raises(GoalFailed, match="clearance removed"):
        rig.call(topics.PLACE, Place(to=BLUE.pose[:2]))
    rig.call(topics.PLACE, Place(to=(0.17, -0.1)))
    assert math.dist(at(rig, "red"), (0.17, -0.1, 0.015)) < 0.009


def test_a_refusal_comes_before_the_motors_are_on():
    rig = table([RED.model_copy(update={"size_m": (0.075, 0.08, 0.07)})])
    with pytest.raises(GoalFailed, match="jaw width removed"):
        rig.call(topics.PICK, Pick(thing="red"))
    with pytest.raises(GoalFailed, match="holds nothing"):
        rig.call(topics.PLACE, Place(to=(0.2, 0.1)))
    with pytest.raises(GoalFailed, match="nothing in view matches 'banana'"):
        rig.call(topics.PICK, Pick(thing="banana"))
    assert rig.truth.target_rad is None


@pytest.mark.parametrize("below_m", [0.15, 0.04])
def test_a_thing_that_moves_in_mid_approach_is_picked_where_it_went(below_m):
    rig = table()
    outcome = rig.begin(topics.PICK, PICK)
    coming_down(rig, below_m)
    rig.publish(topics.SIM_UPSET, SimUpset(item="red", pose=(0.17, -0.12, 0.0)))
    assert finish(rig, outcome).attempts == 2
    assert at(rig, "red")[2] > 0.07


@pytest.mark.parametrize("lifted", [False, True])
def test_a_thing_that_is_taken_away_is_not_reported_as_picked(lifted):
    rig = table()
    outcome = rig.begin(topics.PICK, PICK)
    coming_down(rig)
    run_until(rig, lambda: not lifted or at(rig, "red")[2] > 0.04)
    rig.publish(topics.SIM_UPSET, SimUpset(item="red"))
    assert "missing" in str(finish(rig, outcome))


def test_a_thing_that_always_slips_is_given_up_after_the_attempts():
    rig = table([RED.model_copy(update={"friction": 0.001})], attempts=2)
    with pytest.raises(GoalFailed, match="in 2 attempts"):
        rig.call(topics.PICK, PICK)
    assert at(rig, "red")[2] < 0.02


@pytest.mark.parametrize("gripped", [False, True])
def test_an_arm_that_only_reports_its_motion_picks_nothing(gripped):
    rig = table(attempts=1)
    outcome = rig.begin(topics.PICK, PICK)
    run_until(rig, lambda: rig.truths and (not gripped or rig.truth.grip_load > 0.9))
    rig.publish(topics.SIM_UPSET, SimUpset(echoing=True))
    assert isinstance(finish(rig, outcome), GoalFailed)


def test_a_finger_that_lands_on_the_thing_is_nudged_off_it():
    cameras = {"overhead": {"params": {"mount_error_m": 0.0, "mount_error_rad": 0.0}}}
    rig = ArmRig("mycobot280", [RED], changes={"cameras": cameras})
    wrong = rig.true_mount()
    wrong[:2, 3] += (
        0.011 / math.cos(math.pi / 4) * np.array([math.cos(0.3 + math.pi / 4), math.sin(0.3 + math.pi / 4)])
    )
    rig.run(0.0)
    rig.publish(
        topics.CALIBRATION,
        Calibration(cameras={"overhead": CameraCalibration(mount_from_optical=wrong.tolist())}),
    )
    assert rig.call(topics.PICK, PICK).attempts > 1
    assert at(rig, "red")[2] > 0.07


def test_a_drop_on_the_way_ends_the_place():
    rig = table()
    rig.call(topics.PICK, PICK)
    outcome = rig.begin(topics.PLACE, Place(to=(0.15, -0.15)))
    rig.run(0.7)
    rig.publish(topics.SIM_UPSET, SimUpset(item="red", pose=RED.pose))
    assert "fell out of the gripper" in str(finish(rig, outcome))
    assert rig.call(topics.PICK, PICK).attempts == 1


def test_a_thing_that_does_not_stay_is_not_reported_as_placed():
    rig = table()
    rig.call(topics.PICK, PICK)
    outcome = rig.begin(topics.PLACE, Place(to="blue cube"))
    run_until(rig, lambda: rig.truth.width_m > 0.034)
    rig.publish(topics.SIM_UPSET, SimUpset(item="red", pose=RED.pose))
    assert "did not stay" in str(finish(rig, outcome))


@pytest.mark.parametrize("opening_s", [0.03, 0.1])
def test_a_thing_that_a_stopped_place_let_go_is_not_swept_along(opening_s):
    rig = table(robot="mycobot280")
    rig.call(topics.PICK, PICK)
    sent, _ = rig.collect(topics.SIM_SERVOS), rig.begin(topics.PLACE, Place(to=(0.17, -0.1)))
    run_until(rig, lambda: sent and sent[-1].width_m > 0)
    rig.run(opening_s)
    rig.call(topics.ESTOP, EStop())
    rig.run(0.5)
    rig.call(topics.RESET, Reset(origin="person"))
    before_m = at(rig, "red")
    rig.call(topics.MOVE, Move(steps=(Step(home=True),)))
    assert math.dist(at(rig, "red"), before_m) < 0.015


def test_what_is_held_survives_a_restart():
    rig = table()
    rig.call(topics.PICK, PICK)
    rig.kill("picker")
    rig.launch("picker")
    assert rig.call(topics.PLACE, Place(to="blue cube")).thing.colour == "red"
    assert math.dist(at(rig, "red"), np.add(at(rig, "blue"), (0, 0, 0.03))) < 0.01


def test_what_a_person_closes_on_can_be_placed_and_what_they_let_go_cannot():
    rig = table(robot="rebot")
    (x_m, y_m, yaw_rad), contact = RED.pose, Contact(centre_m=RED.pose[:2])
    hand = {"approach": (0, 0, -1), "across": (math.cos(yaw_rad), math.sin(yaw_rad), 0), "contact": contact}
    steps = (
        Step(xyz_m=(x_m, y_m, 0.07), width_m=0.05, **hand),
        Step(xyz_m=(x_m, y_m, 0.008), straight=True, grip=True, ignore=(1, 2), **hand),
    )
    rig.call(topics.MOVE, Move(steps=steps, origin="person"))
    with pytest.raises(GoalFailed, match="place it, or open the gripper"):
        rig.call(topics.PICK, Pick(thing="blue"))
    rig.call(topics.PLACE, Place(to=(0.3, -0.1)))
    assert math.dist(at(rig, "red"), (0.3, -0.1, 0.015)) < 0.01
    rig.call(topics.PICK, PICK)
    rig.call(topics.MOVE, Move(steps=(Step(width_m=0.06),), origin="person"))
    with pytest.raises(GoalFailed, match="holds nothing"):
        rig.call(topics.PLACE, Place(to=(0.3, -0.1)))


@pytest.mark.parametrize("after_s", [0.01, 1.2])
@pytest.mark.parametrize("ending", ["move", "jog", "estop", "cancel"])
def test_an_ended_job_leaves_the_arm_holding_and_does_not_resume(ending, after_s):
    rig = table()
    rig.run(0.3)
    outcome = rig.begin(topics.PUSH, Push(thing="red", to=(0.2, -0.12), origin="person"))
    rig.run(after_s)
    if ending == "move":
        rig.call(topics.MOVE, Move(steps=(Step(width_m=0.02),), origin="person"))
    elif ending == "jog":
        rig.publish(topics.CMD_JOG, Jog(axis="z", speed=0.2, origin="person"))
    elif ending == "estop":
        rig.call(topics.ESTOP, EStop())
        rig.call(topics.RESET, Reset(origin="person"))
    else:
        probe = rig.hosts["probe"]
        probe.act(rig.now_s, probe.tasks.running[0].cancel)
    assert_holds_still(rig)
    assert ending == "cancel" or isinstance(outcome[0], GoalFailed if ending == "estop" else GoalInterrupted)
    assert math.dist(at(rig, "red")[:2], RED.pose[:2]) < 0.001


def test_a_newer_job_replaces_the_running_one():
    rig = table()
    first = rig.begin(topics.PUSH, Push(thing="red", to=(0.2, -0.12)))
    rig.run(1.0)
    assert rig.call(topics.PICK, Pick(thing="blue")).thing.colour == "blue"
    assert isinstance(first[0], GoalInterrupted)


def test_a_planner_comes_from_a_file(tmp_path):
    (tmp_path / "lengthwise.py").write_text(
        "from zenrig.core.arm.grasps import BoxGrasps\n"
        "class Lengthwise(BoxGrasps):\n"
        "    def propose(self, thing, arm):\n"
        "        return [grasp for grasp in super().propose(thing, arm) if grasp.width_m > 0.035]\n"
    )
    rig = table(
        [RED.model_copy(update={"size_m": (0.045, 0.025, 0.03)})],
        planner=f"{tmp_path}/lengthwise.py:Lengthwise",
    )
    assert rig.call(topics.PICK, Pick(thing="red")).width_m == pytest.approx(0.045, abs=0.003)
    with pytest.raises(ConfigError, match="unknown GraspPlanner class 'Crosswise'"):
        table(planner=f"{tmp_path}/lengthwise.py:Crosswise")
