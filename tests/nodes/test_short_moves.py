import math

import pytest
from agent_rig import AgentRig, stack_of
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics

NEEDLESS = ("camera", "tags", "docker")


def rover(x_m):
    changes = {"nodes": {name: {"enabled": False} for name in NEEDLESS}}
    rig = AgentRig(stack_of(changes=changes, start=Pose2(x_m, 2.2, 0.0)))
    return rig, rig.collect(topics.SIM_STATE)


def test_short_moves_cover_what_was_said():
    rig, truth = rover(2.6)
    assert rig.say("back up 20 cm and turn right 30 degrees").ok
    rig.run(0.5)
    assert truth[-1].pose == pytest.approx((2.4, 2.2, -math.pi / 6), abs=0.04)


def test_a_short_move_into_a_wall_fails_without_touching_it():
    rig, truth = rover(4.8)
    assert isinstance(rig.skill("drive_by", 1.0), GoalFailed)
    assert truth[-1].contacts == 0
