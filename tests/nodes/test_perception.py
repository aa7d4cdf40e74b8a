import math

import cv2
import numpy as np
import pytest
from arm_rig import ArmRig
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from zenrig.core.errors import ConfigError, GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Move, Step
from zenrig.core.messages.perception import Calibration, CameraCalibration, CameraFrame, Holding, Observe
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.messages.simulation import SimUpset
from zenrig.core.space import Block, apply, inverse
from zenrig.core.table import Item
from zenrig.core.vision.naming import find

FRONT = {"driver": "sim", "xyz_m": [0.62, 0, 0.35], "looks_at_m": [0.2, 0, 0], "up": [0, 0, 1]}
WRIST = {
    "driver": "sim",
    "on": "tool",
    "xyz_m": [0, 0.05, -0.08],
    "looks_at_m": [0, 0, 0.15],
    "up": [0, 1, 0],
}


def cube(colour, x=0.22, y=0.0, yaw=0.3, **rest):
    return Item(**{"name": f"{colour} cube", "colour": colour, "pose": (x, y, yaw)} | rest)


def table(items, cameras=None, params=None, calibrated=True, robot="so101", off=()):
    cameras = cameras or {"overhead": {}}
    nodes = {name: {"use": "arm_camera"} for name in cameras} | {"perception": {"params": params or {}}}
    running = [name for name in ("arm_simulator", "arm", "mover", *nodes) if name not in off]
    rig = ArmRig(robot, items, running, {"cameras": cameras, "nodes": nodes})
    rig.run(0.0)
    if calibrated:
        mounts = {
            name: CameraCalibration(mount_from_optical=rig.true_mount(name).tolist()) for name in cameras
        }
        rig.publish(topics.CALIBRATION, Calibration(cameras=mounts))
    rig.run(0.2)
    return rig


def observe(rig, prompt=""):
    return rig.call(topics.OBSERVE, Observe(prompt=prompt)).things


def error_m(rig, thing, name):
    return math.dist(thing.block.centre_m, rig.item_pose(name)[:3, 3])


def move(rig, **step):
    rig.call(topics.MOVE, Move(steps=(Step(**step),)))


def upset(rig, name, pose):
    rig.publish(topics.SIM_UPSET, SimUpset(item=name, pose=pose))
    rig.run(0.2)


SCENES = {
    "touching": [cube("red", yaw=0), cube("orange", 0.2502, yaw=0), cube("yellow", y=0.0302, yaw=0)],
    "in a tray": [cube("yellow", name="yellow tray", shape="tray"), cube("red", 0.235, above_m=0.003)],
    "in a tray of its colour": [
        cube("red", name="red tray", shape="tray"),
        cube("red", yaw=1, above_m=0.003),
    ],
    "on a mat": [cube("green", name="green mat", shape="mat"), cube("red", 0.23, yaw=1, above_m=0.0005)],
    "on a mat of its colour": [
        cube("blue", name="blue mat", shape="mat"),
        cube("blue", yaw=1, above_m=0.0005),
    ],
    "shapes": [
        cube("white", y=0.07),
        cube("black", name="black block", size_m=(0.05, 0.025, 0.02)),
        cube("pink", y=-0.07, name="pink cylinder", shape="cylinder", size_m=(0.04, 0.04, 0.05)),
    ],
}


@pytest.mark.parametrize("camera", [{}, FRONT], ids=["overhead", "front"])
@pytest.mark.parametrize("scene", SCENES)
def test_each_thing_is_named_and_measured(scene, camera):
    rig = table(SCENES[scene], {"overhead": camera})
    things = observe(rig)
    assert sorted(f"{thing.colour} {thing.label}" for thing in things) == sorted(
        i.name for i in SCENES[scene]
    )
    for item in SCENES[scene]:
        thing = find(things, item.name)
        assert error_m(rig, thing, item.name) < 0.004
        assert sorted(thing.block.size_m) == pytest.approx(sorted(item.size_m), abs=0.005)
        if item.shape != "cylinder":
            assert abs(math.remainder(thing.block.yaw_rad - item.pose[2], math.pi / 2)) < 0.1


def test_each_cube_of_a_stack_has_its_own_height():
    stack = [cube(colour, above_m=0.03 * level) for level, colour in enumerate(("red", "green", "blue"))]
    rig = table(stack, {"overhead": FRONT})
    things = observe(rig)
    assert len(things) == 3
    assert max(error_m(rig, find(things, item.name), item.name) for item in stack) < 0.005


def test_the_table_levels_a_mount_that_is_off():
    rig = table(
        [cube("red")],
        {"overhead": {"params": {"mount_error_rad": 0.04, "mount_error_m": 0.006}}},
        None,
        False,
    )
    (thing,) = (thing for thing in observe(rig) if thing.colour == "red")
    assert thing.block.top_m == pytest.approx(0.03, abs=0.002)
    assert error_m(rig, thing, "red cube") < 0.01


@pytest.mark.parametrize("robot", ["so101", "mycobot280", "rebot"])
def test_the_arm_is_no_thing_and_what_it_hides_stays_put(robot):
    x_m = 0.33 if robot == "rebot" else 0.2
    rig = table([cube("red", x_m)], robot=robot, calibrated=False)
    (before,) = observe(rig)
    seen = rig.collect(topics.THINGS)
    for y_m in (0.04, 0.015, 0.0):
        move(rig, xyz_m=(x_m, y_m, 0.06), approach=(0, 0, -1))
        (after,) = observe(rig)
    assert after.state == "hidden" and after.seen_s < rig.now_s - 0.1
    for (thing,) in (message.things for message in seen):
        assert thing.id == before.id
        assert (*thing.block.centre_m, *thing.block.size_m) == pytest.approx(
            (*before.block.centre_m, *before.block.size_m), abs=0.003
        )


def test_a_thing_keeps_its_id_when_moved_and_is_missing_and_then_forgotten_when_taken():
    rig = table([cube("red"), cube("blue", y=0.1)])
    id = find(observe(rig), "red").id
    upset(rig, "red cube", (0.25, -0.1, 0))
    moved = find(observe(rig), "red")
    assert moved.id == id and error_m(rig, moved, "red cube") < 0.003
    upset(rig, "red cube", None)
    with pytest.raises(GoalFailed, match="red cube is missing"):
        find(observe(rig), "red")


def test_a_held_thing_is_expected_where_it_is_let_go():
    rig = table([cube("red"), cube("blue", y=0.1)])
    id = find(observe(rig), "red").id
    rig.publish(topics.HOLDING, Holding(id=id))
    upset(rig, "red cube", None)
    assert find(observe(rig), id).state == "held"
    upset(rig, "red cube", (0.2, -0.1, 0))
    rig.publish(topics.HOLDING, Holding(released=Block(centre_m=(0.205, -0.1, 0.015), size_m=(0.03,) * 3)))
    thing = find(observe(rig), "red")
    assert (thing.id, thing.state) == (id, "seen") and error_m(rig, thing, "red cube") < 0.003


def test_cameras_share_one_thing():
    rig = table([cube("red")], {"overhead": {}, "front": FRONT, "wrist": WRIST})
    move(rig, xyz_m=(0.2, 0, 0.08), approach=(0, 0, -1))
    (thing,) = observe(rig)
    assert thing.state == "seen" and error_m(rig, thing, "red cube") < 0.003


def test_a_wrist_camera_finds_a_thing_alone():
    rig = table([cube("red")], {"overhead": WRIST})
    move(rig, xyz_m=(0.2, 0, 0.08), approach=(0, 0, -1))
    assert error_m(rig, find(observe(rig), "red cube"), "red cube") < 0.003


def test_the_answer_is_newer_than_the_question():
    rig = table([cube("red")])
    observe(rig)
    asked_s = rig.now_s
    assert rig.call(topics.OBSERVE, Observe()).seen_s > asked_s


@pytest.mark.parametrize(("off", "reason"), [("front", "'front' sent no frame"), ("arm", "no joint angles")])
def test_observing_fails_with_the_cause(off, reason):
    with pytest.raises(GoalFailed, match=reason):
        observe(table([cube("red")], {"overhead": {}, "front": FRONT}, off=[off]))


def test_a_webcam_measures_through_a_homography_and_says_that_heights_are_assumed():
    items = [cube("red", y=0.1), cube("green", y=-0.1, name="green mat", shape="mat")]
    rig = table(items, {"overhead": {"params": {"depth": False}}}, calibrated=False, off=())
    on_table_m = np.array([(x, y, 0) for x in (0.1, 0.3) for y in (-0.1, 0.1)])
    seen = apply(inverse(rig.true_mount()), on_table_m) @ rig.look().intrinsics.matrix().T
    homography, _ = cv2.findHomography(seen[:, :2] / seen[:, 2:], on_table_m[:, :2])
    known = CameraCalibration(table_from_pixels=homography.tolist())
    rig.publish(topics.CALIBRATION, Calibration(cameras={"overhead": known}))
    things = observe(rig)
    assert len(things) == 2 and all(thing.height_assumed for thing in things)
    assert max(error_m(rig, find(things, item.name), item.name) for item in items) < 0.003


def test_a_detector_of_ones_own_names_things_by_the_prompt(tmp_path):
    (tmp_path / "left_half.py").write_text(
        "from zenrig.core.vision.detector import Detection, Detector\n"
        "class LeftHalf(Detector):\n"
        "    def detect(self, rgb, prompt):\n"
        "        assert prompt != 'fail', 'out of order'\n"
        "        return [Detection(label=prompt, box_px=(0, 0, 320, 480))] if prompt else []\n"
    )
    rig = table(
        [cube("red", y=-0.1), cube("blue", y=0.1)], params={"detector": f"{tmp_path}/left_half.py:LeftHalf"}
    )
    assert {(thing.colour, thing.label) for thing in observe(rig, "brick")} == {
        ("red", "brick"),
        ("blue", "cube"),
    }
    with pytest.raises(GoalFailed, match="out of order"):
        observe(rig, "fail")


def test_an_unknown_detector_is_refused_before_the_start():
    with pytest.raises(ConfigError, match="did you mean 'colour'"):
        table([], params={"detector": "color"})


def test_no_valid_frame_ends_the_node():
    rig = table([cube("red")])
    real = rig.look()
    odd = st.sampled_from([1e-9, 0.5, 30.0, 600.0, 1e8])
    bend = st.sampled_from([0.0, -0.5, 1e8])

    @settings(max_examples=60)
    @given(st.data())
    def send(data):
        step = data.draw(st.sampled_from([4, 40, 700]))
        rgb, depth_m = real.rgb[::step, ::step].copy(), real.depth_m[::step, ::step].copy()
        spoilt = data.draw(arrays("float32", depth_m[::3].shape, elements=st.floats(width=32)))
        depth_m[::3] = spoilt
        lens = Intrinsics(fx_px=600 / step, fy_px=600 / step, cx_px=320 / step, cy_px=240 / step)
        change = st.fixed_dictionaries(
            {}, optional={"fx_px": odd, "cy_px": odd, "distortion": st.tuples(*[bend] * 5)}
        )
        lens = lens.model_copy(update=data.draw(change))
        depth_m = depth_m if data.draw(st.booleans()) else None
        rig.publish(topics.CAMERAS, CameraFrame(camera="overhead", rgb=rgb, depth_m=depth_m, intrinsics=lens))
        rig.run(0.02)

    send()
    assert any(error_m(rig, thing, "red cube") < 0.003 for thing in observe(rig))
