from itertools import combinations

import cv2
import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import ORIGIN
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.table import Item
from zenrig.core.world_file import load_world


def laid_out(robot, seed):
    return assemble(read_robot(robot), seed=seed).setup


@pytest.mark.parametrize("robot", ["so101", "mycobot280", "rebot"])
def test_items_lie_apart_and_within_reach_and_follow_the_seed(robot):
    poses = set()
    for seed in range(5):
        setup = laid_out(robot, seed)
        items = setup.world.scene.items
        for item in items:
            setup.arm.chain.ik((*item.pose[:2], 0.05), approach=(0, 0, -1), tolerance=1e-3)
        grown = [
            (np.multiply(item.pose[:2], 1e3), np.add(item.size_m[:2], 0.017) * 1e3, np.degrees(item.pose[2]))
            for item in items
        ]
        assert not any(cv2.rotatedRectangleIntersection(*pair)[0] for pair in combinations(grown, 2))
        poses |= {item.pose for item in items}
    assert len(poses) == 5 * len(items) and laid_out(robot, 4).world.scene.items == items


def test_items_keep_clear_of_keep_out_boxes():
    fence = {"arm": {"safety": {"keep_out": [{"centre_m": [0.3, 0.3, 0], "size_m": [0.6, 0.6, 0.05]}]}}}
    cubes = [Item(name=name, colour="red") for name in "abcd"]
    assert all(item.pose.y_m < -0.05 for item in ArmRig("rebot", cubes, ["arm_simulator"], fence).items)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("items: [{name: a, colour: rde}]", "did you mean 'red'"),
        ("items: [{name: a, colour: red}, {name: a, colour: blue}]", "two items are named 'a'"),
        ("items: [{name: a, colour: red, shape: cylinder, size_m: [0.02, 0.03, 0.04]}]", "diameter"),
        ("items: [{name: a, colour: red, size_m: [0.9, 0.9, 0.1]}]", "no room for 'a'"),
        (
            "items: [{name: a, colour: red, pose: [0.2, 0, 0]}, {name: b, colour: red, pose: [0.21, 0, 1]}]",
            "overlap",
        ),
        ("items: []\nstart: [0, 0, 0]", "is a table, and has no `start`"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, complaint):
    (tmp_path / "table.yaml").write_text(text)
    with pytest.raises(ConfigError, match=complaint):
        assemble(read_robot("so101"), load_world(tmp_path / "table.yaml"))


@pytest.mark.parametrize(
    ("robot", "world", "options", "complaint"),
    [
        ("so101", "apartment", {}, "needs a table"),
        ("rover", "tabletop", {}, "needs a floor"),
        ("so101", "tabletop", {"mapping": True}, "makes no map"),
        ("so101", "tabletop", {"start": ORIGIN}, "no start pose"),
    ],
)
def test_what_suits_the_other_kind_of_robot_is_refused(robot, world, options, complaint):
    with pytest.raises(ConfigError, match=complaint):
        assemble(read_robot(robot), load_world(world), **options)
