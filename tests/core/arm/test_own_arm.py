"""An arm of one's own, with the quirks and mistakes that its two files may have."""

from pathlib import Path

import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig.core.arm.collision import Checker
from zenrig.core.errors import ConfigError
from zenrig.core.messages import topics
from zenrig.core.messages.arm import TICK_S, Move, Step

HERON = Path(__file__).parents[3] / "examples" / "heron"
HOME = "[1.6, 0, 1.7, 1.44, 0]"
BRANCH = '<link name="x"/><joint name="x" type="fixed"><parent link="shin"/><child link="x"/></joint></robot>'
MIMIC = '<mimic joint="elbow" multiplier="-1" offset="3.14"/><limit lower="-2"'


def heron(folder, changes):
    for name in ("arm.urdf", "robot.yaml"):
        text = (HERON / name).read_text()
        for old, new in changes.items():
            text = text.replace(old, new)
        (folder / name).write_text(text)
    return ArmRig(folder, nodes=("arm_simulator", "arm", "mover"))


def top_speed_rps(rig):
    """Of a turn of the first joint by 0.5 rad."""
    sent, goal = rig.collect(topics.SIM_SERVOS), (1.1, *rig.arm.spec.home_rad[1:])
    rig.call(topics.MOVE, Move(steps=(Step(q_rad=goal),)))
    assert rig.truth.q_rad == pytest.approx(goal, abs=0.05)
    return np.abs(np.diff([setpoint.q_rad[0] for setpoint in sent])).max() / TICK_S


def test_zero_velocities_a_continuous_joint_a_mimic_joint_and_a_branch_load_and_move(tmp_path):
    changes = {
        'velocity="3"': 'velocity="0"',
        '"roll" type="revolute"': '"roll" type="continuous"',
        '<limit lower="-2"': MIMIC,
        "</robot>": BRANCH,
        HOME: "[1.6, 0, 1.7, 0]\n  tip_link: head",
    }
    assert top_speed_rps(heron(tmp_path, changes)) > 1


def test_a_joint_is_never_sent_faster_than_its_urdf_allows(tmp_path):
    assert top_speed_rps(heron(tmp_path, {'velocity="3"': 'velocity="0.4"'})) == pytest.approx(0.4, abs=0.01)


def test_a_home_that_folds_the_hand_into_the_arm_does_not_hide_that_collision(tmp_path):
    model = heron(tmp_path, {HOME: "[0, 0.2, 2.55, 1.9, 0]"}).arm
    assert Checker(model).breach(model.spec.home_rad).rule == "self_collision"


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({HOME: "[90, 0, 97, 80, 0]"}, r"robot.yaml:\d+: home_rad has 90 for turn"),
        ({"  safety:": "  safety:\n    joint_margin_rad: 3"}, "joint_margin_rad"),
        ({"</robot>": BRANCH}, "`tip_link`.* head, x"),
        ({"</robot>": "<<<<<<< HEAD\n</robot>"}, r"arm.urdf:\d+: a merge conflict"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(tmp_path, changes, complaint):
    with pytest.raises(ConfigError, match=complaint):
        heron(tmp_path, changes)
