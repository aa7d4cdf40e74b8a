import cv2
import numpy as np
import pytest
from made_recordings import safety, stored, write_log
from PIL import Image
from zenrig import topics
from zenrig.core.messages.arm import JointState
from zenrig.core.messages.perception import Thing, Things
from zenrig.core.robot import read_robot
from zenrig.core.runtime.recording import begin_recording, segment_path
from zenrig.core.runtime.stack import assemble
from zenrig.core.space import Block
from zenrig.tools import cli
from zenrig.tools.views.table_scene import TableScene, faces_of


def joints(q_rad, width_m=0.04):
    return JointState(q_rad=q_rad, width_m=width_m, loads=[0] * len(q_rad), powered=True)


def thing(colour, x_m, y_m, state="seen", seen_s=0.0, label="cube", side_m=0.04):
    block = Block(centre_m=(x_m, y_m, 0.02), size_m=(side_m,) * 3)
    return Thing(id=len(colour), label=label, colour=colour, block=block, state=state, seen_s=seen_s)


def scene_of(setup, now_s=0.0, **messages):
    named = {getattr(topics, name).name: message for name, message in messages.items()}
    return TableScene(setup, lambda topic, within_s=0: named.get(topic.name), now_s)


@pytest.mark.parametrize("robot", ["so101", "mycobot280", "rebot"])
def test_the_fingers_end_at_the_tool_and_are_as_far_apart_as_measured(robot):
    setup = assemble(read_robot(robot)).setup
    q_rad = np.add(setup.arm.spec.home_rad, 0.1).tolist()
    tool_from_base = np.linalg.inv(setup.arm.chain.fk(q_rad))
    *_, left, right = (
        np.vstack(faces_of(solid)) @ tool_from_base[:3, :3].T + tool_from_base[:3, 3]
        for solid in scene_of(setup, JOINTS=joints(q_rad, 0.03)).arm()
        if "ring" in solid
    )
    assert right[:, 0].min() - left[:, 0].max() == pytest.approx(0.03, abs=5e-4)
    assert left[:, 2].max() == pytest.approx(0, abs=5e-4)


def test_a_thing_that_is_not_in_plain_view_says_so_with_its_age():
    things = (
        thing("red", 0.2, 0, seen_s=59),
        thing("blue", 0.2, 0.1, "hidden", 48),
        thing("green", 0.2, -0.1, "missing", -120),
        thing("yellow", 0.3, 0, seen_s=30),
    )
    scene = scene_of(assemble(read_robot("so101")).setup, 60.0, THINGS=Things(things=things))
    assert [label["text"] for label in scene.labels()] == [
        "red cube",
        "blue cube · hidden, 12 s",
        "green cube · missing, 3 min",
        "yellow cube · seen 30 s ago",
    ]
    assert [solid["look"] for solid in scene.believed()] == ["solid", "hidden", "missing", "hidden"]


def test_an_arms_run_is_drawn_animated_and_exported_whatever_its_messages_hold(tmp_path):
    setup, folder = assemble(read_robot("so101")).setup, tmp_path / "run"
    odd = (thing("", 1e5, 0, label="tray"), thing("<b>\0", 0, 0.3, "held", label="tray", side_m=1e-6))
    messages = [
        safety(0.0),
        stored(
            0.0, topics.THINGS, Things(things=(thing("red", 0.25, -0.12), thing("blue", 0.25, 0.12), *odd))
        ),
        stored(0.1, topics.JOINTS, joints([0.0])),
        stored(0.3, topics.JOINTS, joints(setup.arm.spec.home_rad)),
    ]
    begin_recording(folder, setup)
    write_log(segment_path(folder, "arm", 0, 0), messages)
    for option, name in (("--picture", "run.png"), ("--picture", "run.gif"), ("--export", "run.mcap")):
        assert cli.run(["replay", str(folder), option, str(tmp_path / name)]) == 0
    still = cv2.imread(str(tmp_path / "run.png"))[..., ::-1]
    for rgb in (still, np.array(Image.open(tmp_path / "run.gif").convert("RGB"))):
        red, green, blue = rgb[70:-45].astype(int).transpose(2, 0, 1)
        reds, blues = np.argwhere(red > 2.5 * green), np.argwhere((blue > 1.8 * green) & (blue > 3 * red))
        assert min(len(reds), len(blues)) > 300
        assert reds[:, 1].mean() < blues[:, 1].mean()  # seen from the front, the arm's left is on the right
