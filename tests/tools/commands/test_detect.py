import json
import math

import cv2
import numpy as np
import pytest
from zenrig.core.arm.spec import ArmCameraSpec
from zenrig.core.errors import ConfigError
from zenrig.core.messages.perception import CameraCalibration
from zenrig.core.messages.sensors import Frame, Intrinsics
from zenrig.core.vision.eye import Anchor, Eye, Posture
from zenrig.core.vision.objects import find_objects
from zenrig.core.vision.tags import pattern
from zenrig.tools.cli import run
from zenrig.tools.frame_files import read_intrinsics

LENS = "300,300,160,120"


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """From 0.33 m straight above: a red cube of 30 mm, and tag 3, 88 mm wide and 99 mm to its left."""
    monkeypatch.chdir(tmp_path)
    rgb, depth_mm = np.full((240, 320, 3), 180, np.uint8), np.full((240, 320), 330, np.uint16)
    rgb[105:136, 145:176], depth_mm[105:136, 145:176] = (200, 30, 30), 300
    rgb[80:160, 30:110] = np.kron(pattern(3), np.ones((10, 10)))[..., None] * 180
    cv2.imwrite("colour.png", rgb[..., ::-1])
    cv2.imwrite("mm.png", depth_mm)
    cv2.imwrite("tenths.png", depth_mm * 10)
    cv2.imwrite("small.png", depth_mm[::2])
    np.save("m.npy", depth_mm / 1000)
    return rgb


@pytest.mark.parametrize("depth", ["mm.png", "tenths.png --depth-unit 0.0001", "m.npy"])
def test_depth_in_any_unit_gives_the_same_cube(frame, capsys, depth):
    assert run(f"detect colour.png {depth} --intrinsics {LENS} --picture out.png --json".split()) == 0
    (found,) = json.loads(capsys.readouterr().out)["objects"]
    assert (found["colour"], found["label"], found["height_assumed"]) == ("red", "cube", False)
    assert (*found["centre_m"], *found["size_m"]) == pytest.approx((0, 0, 0.015, 0.03, 0.03, 0.03), abs=0.001)
    assert cv2.imread("out.png").shape == frame.shape


def test_a_tag_anchors_a_frame_without_depth(frame, capsys):
    assert run(f"detect colour.png --intrinsics {LENS} --tag 3 --tag-size 0.088 --json".split()) == 0
    (found,) = json.loads(capsys.readouterr().out)["objects"]
    assert found["height_assumed"] and found["centre_m"] == pytest.approx((0.0995, 0, 0.015), abs=0.003)


def test_a_camera_keeps_its_anchor_while_the_tag_is_covered(frame):
    spec = ArmCameraSpec(driver="sim", xyz_m=(0, 0, 1), looks_at_m=(1, 0, 0))
    eye = Eye(spec, 0.0, Anchor(id=3, size_m=0.088, pose=(0.2, 0.1, math.pi / 2)))
    covered, lens = frame.copy(), Intrinsics(fx_px=300, fy_px=300, cx_px=160, cy_px=120)
    covered[:, :120] = 180
    first, *views = (
        eye.view(
            Frame(rgb=rgb, intrinsics=lens), CameraCalibration(), Posture(np.eye(4), np.empty((0, 7)), 0)
        )
        for rgb in (covered, frame, covered)
    )
    assert "has not seen tag 3" in first
    for view, _ in views:
        (found,) = find_objects(view)
        assert (found.x_m, found.y_m) == pytest.approx((0.2, 0.1995), abs=0.003)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("tenths.png", "give --depth-unit"),
        ("small.png", "must be aligned"),
        ("colour.png", "one channel of 16 bits"),
        ("none.png", "none.png: No such file"),
        ("mm.png --picture colour.png", "would be overwritten"),
        ("mm.png --prompt mug", "needs a detector that takes words"),
        ("", "give a depth image"),
    ],
)
def test_bad_input_is_refused_with_its_cause(frame, capsys, arguments, reason):
    assert run(f"detect colour.png {arguments} --intrinsics {LENS}".split()) == 2
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "600 0 320\n0 610 240\n0 0 1\n",
        "[[600, 0, 320], [0, 610, 240], [0, 0, 1]]",
        '{"fx": 600, "fy": 610, "ppx": 320, "ppy": 240, "coeffs": [0, 0, 0, 0, 0]}',
        '{\n\t"width": 640,\n\t"intrinsic_matrix": [600, 0, 0, 0, 610, 0, 320, 240, 1]\n}',
        "image_width: 640\ncamera_matrix: {rows: 3, cols: 3, data: [600, 0, 320, 0, 610, 240, 0, 0, 1]}",
        "%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n  data: [6e2, 0, 320, 0, 610, 240, 0, 0, 1]",
    ],
)
def test_intrinsics_are_read_in_their_common_forms(tmp_path, text):
    (tmp_path / "lens").write_text(text)
    assert read_intrinsics(str(tmp_path / "lens"), 640) == Intrinsics(
        fx_px=600, fy_px=610, cx_px=320, cy_px=240
    )


@pytest.mark.parametrize(
    "text", ["", "1 2 3", "0,1,1,1", "fx: 1", "a: [", "{width: 320, fx: 1, fy: 1, cx: 1, cy: 1}"]
)
def test_wrong_intrinsics_are_refused(tmp_path, text):
    (tmp_path / "lens").write_text(text)
    with pytest.raises(ConfigError, match=r"lens(:\d)?: "):
        read_intrinsics(str(tmp_path / "lens"), 640)
