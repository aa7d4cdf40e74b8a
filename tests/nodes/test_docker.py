import math
from dataclasses import replace

import pytest
from rig import Rig, box_world
from zenrig import GoalFailed, GoalInterrupted, topics
from zenrig.core.geometry import Pose2
from zenrig.core.messages.errands import Dock
from zenrig.core.messages.motion import EStop, Reset, Velocity
from zenrig.core.messages.navigation import GoTo
from zenrig.core.messages.simulation import SimCarry
from zenrig.core.world import KeepOut, Landmarks, Obstacle, Tag
from zenrig.tools.scenarios import faults
from zenrig.tools.scenarios.faults import Fault

TAG = Pose2(3.95, 1.5, math.pi)


def rig_with(believed=TAG, real=TAG, seed=0, start=(1.5, 1.0, 0.3), keep_out=(), obstacles=()):
    world = box_world(4.0, 3.0, blocks=[(0, 2.4, 0.8, 3)], start=start, obstacles=obstacles)

    def site(pose):
        tags = (Tag(id=3, pose=pose),) if pose else ()
        return replace(world.site, landmarks=Landmarks(tags=tags, keep_out=keep_out))

    rig = Rig(replace(world, site=site(real)).known_as(site(believed)), seed=seed)
    rig.states = rig.collect(topics.SIM_STATE)
    return rig


def assert_docked(rig, gap_m=0.2, left_m=0.0):
    x_m, y_m, yaw_rad = rig.states[-1].pose
    assert math.dist((x_m, y_m), (3.95 - 0.2 - gap_m, 1.5 + left_m)) < 0.02
    assert abs(yaw_rad) < math.radians(2) and not rig.states[-1].contacts


@pytest.mark.parametrize(
    "believed", [TAG, Pose2(3.95, 1.68, 3.0), None], ids=["mapped", "misplaced", "unmapped"]
)
def test_it_docks_on_where_the_tag_really_is(believed):
    rig = rig_with(believed)
    rig.call(topics.DOCK, Dock(tag=3))
    assert_docked(rig)


def test_the_gap_and_the_offset_are_the_users():
    rig = rig_with(seed=1)
    rig.call(topics.DOCK, Dock(tag=3, gap_m=0.4, left_m=0.1))
    assert_docked(rig, 0.4, 0.1)


@pytest.mark.parametrize(
    ("changes", "request_", "cause"),
    [
        ({}, Dock(tag=4), "tag 4 is neither on the map nor in view"),
        ({}, Dock(tag=3, gap_m=0.05), "no gap under 0.20 m"),
        (
            {"keep_out": (KeepOut(outline=((3.4, 1.4), (3.5, 1.4), (3.5, 1.6))),)},
            Dock(tag=3),
            "keep-out zone",
        ),
    ],
)
def test_a_dock_that_cant_work_is_refused_without_moving(changes, request_, cause):
    rig = rig_with(**changes)
    with pytest.raises(GoalFailed, match=cause):
        rig.call(topics.DOCK, request_)
    rig.run(0.5)
    assert rig.states[-1].pose == (1.5, 1.0, 0.3)


def test_something_in_the_dock_is_named_and_not_touched():
    rig = rig_with(obstacles=(Obstacle(route=((3.6, 1.7),), radius_m=0.06),))
    with pytest.raises(GoalFailed, match=r"blocked .* from the dock: .*obstacle"):
        rig.call(topics.DOCK, Dock(tag=3))
    assert not rig.states[-1].contacts


@pytest.mark.parametrize("by", ["person", "goal"])
def test_docking_gives_way(by):
    rig = rig_with()
    outcome = rig.begin(topics.DOCK, Dock(tag=3))
    assert rig.run(40, until=lambda: rig.states and rig.states[-1].pose.x_m > 3.0)
    if by == "person":
        rig.publish(topics.CMD_VELOCITY, Velocity(origin="person"))
    else:
        rig.call(topics.GO_TO, GoTo(target=(2.0, 1.0)))
    rig.run(3.0)
    assert isinstance(outcome[0], GoalInterrupted) and rig.states[-1].pose.x_m < 3.2
    assert not rig.states[-1].linear_mps


def test_a_robot_that_is_moved_on_the_last_stretch_does_not_report_that_it_docked():
    rig = rig_with()
    outcome = rig.begin(topics.DOCK, Dock(tag=3))
    assert rig.run(40, until=lambda: rig.states and rig.states[-1].pose.x_m > 3.35)
    rig.publish(topics.SIM_CARRY, SimCarry(pose=Pose2(1.5, 1.0, -2.0)))
    assert rig.run(20, until=lambda: outcome) and isinstance(outcome[0], GoalFailed)


def test_a_frozen_picture_is_not_chased():
    rig = rig_with()
    outcome = rig.begin(topics.DOCK, Dock(tag=3))
    assert rig.run(40, until=lambda: rig.states and rig.states[-1].pose.x_m > 2.9)
    faults.schedule(rig, Fault(at_s=rig.now_s, freeze="camera"))
    assert rig.run(20, until=lambda: outcome) and "the camera is frozen" in str(outcome[0])


def test_a_quick_reset_does_not_set_the_docking_going():
    rig = rig_with(believed=None)
    outcome = rig.begin(topics.DOCK, Dock(tag=3))
    rig.run(0.2)
    rig.call(topics.ESTOP, EStop())
    rig.run(0.15)
    rig.call(topics.RESET, Reset(origin="person"))
    rig.run(5.0)
    assert "latched" in str(outcome[0]) and rig.states[-1].pose == (1.5, 1.0, 0.3)
