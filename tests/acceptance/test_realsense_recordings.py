import json

import cv2
import numpy as np
import pytest

pytest.importorskip("pyrealsense2")

from arm_rig import ArmRig
from lone_camera import next_frame, opened
from software_realsense import recorded
from zenrig.core.messages import topics
from zenrig.core.messages.perception import Observe
from zenrig.core.messages.sensors import Frame, Intrinsics
from zenrig.core.table import Item
from zenrig.core.vision.depth import filled
from zenrig.hal.drivers.realsense import RealSense
from zenrig.tools.cli import run


def test_perception_finds_the_simulators_cubes_in_a_recording(tmp_path):
    places = {"red": (0.2, 0.1), "blue": (0.27, -0.12), "green": (0.12, -0.2)}
    items = [Item(name=colour, colour=colour, pose=(*xy, 0.3)) for colour, xy in places.items()]
    filming = ArmRig(items=items, nodes=["arm_simulator", "overhead"])
    file = recorded(tmp_path / "table.db3", [filming.look() for _ in range(2)] * 8, rate_hz=10)
    camera = {"overhead": {"driver": "realsense", "params": {"file": file}}}
    rig = ArmRig(nodes=["arm_simulator", "arm", "overhead", "perception"], changes={"cameras": camera})
    rig.run(0.2)
    seen = rig.call(topics.OBSERVE, Observe())
    rig.close()
    assert sorted(thing.colour for thing in seen.things) == sorted(places)
    for thing in seen.things:
        assert thing.block.centre_m[:2] == pytest.approx(places[thing.colour], abs=0.015)


def test_a_real_frame_keeps_its_depth_and_its_objects(data, tmp_path, capsys):
    folder = data / "rgbd/tabletop"
    colour, depth, lens_file = (
        str(folder / name) for name in ("000000-color.png", "000000-depth.png", "camera_params.json")
    )
    given = json.loads((folder / "camera_params.json").read_text())
    lens = Intrinsics(fx_px=given["fx"], fy_px=given["fy"], cx_px=given["x_offset"], cy_px=given["y_offset"])
    real = Frame(rgb=cv2.imread(colour)[..., ::-1], depth_m=cv2.imread(depth, -1) / 1000, intrinsics=lens)
    with opened(RealSense, file=recorded(tmp_path / "real.db3", [real] * 2, unit_m=0.00025)) as driver:
        frame = next_frame(driver)
    assert (frame.rgb == real.rgb).all() and np.allclose(
        frame.depth_m[real.depth_m > 0], real.depth_m[real.depth_m > 0]
    )
    cv2.imwrite(through := str(tmp_path / "depth.png"), np.rint(frame.depth_m * 1000).astype(np.uint16))

    def centres_m(depth_file):
        assert run(["detect", colour, depth_file, "--intrinsics", lens_file, "--json"]) == 0
        return np.array([each["centre_m"] for each in json.loads(capsys.readouterr().out)["objects"]])

    before, after = centres_m(depth), centres_m(through)
    assert len(after) == len(before) > 3
    assert np.linalg.norm(before[:, None] - after, axis=2).min(axis=1).max() < 0.01


@pytest.mark.parametrize(
    ("file", "unit_m"), [("tabletop/000002-depth.png", 0.001), ("bin/test-image.depth.png", 0.0001)]
)
def test_holes_that_are_cut_into_real_depth_are_not_filled_with_something_near(data, file, unit_m):
    real = cv2.imread(str(data / "rgbd" / file), -1)
    seeds = np.random.default_rng(0).random(real.shape) < 0.005
    cut = cv2.dilate(seeds.astype(np.uint8), np.ones((3, 3))).astype(bool) & (real > 0)
    result = filled(real * ~cut)[cut]
    nearer_m = (real[cut].astype(int) - result)[result > 0] * unit_m
    assert (result > 0).mean() > 0.6 and np.median(np.abs(nearer_m)) <= 0.002
    assert (nearer_m > 0.02).mean() < 0.001
