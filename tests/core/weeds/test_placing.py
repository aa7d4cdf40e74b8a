import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from leaf_frames import CROP_GREEN, LENS, leaf_frame
from zenrig.core.arm.spec import ArmCameraSpec
from zenrig.core.weeds.detector import WeedDetector
from zenrig.core.weeds.placing import UnusableFrame, check_exposure, place_plants
from zenrig.core.weeds.settings import FinderSettings

POSE = ArmCameraSpec(
    driver="sim", xyz_m=(0.35, 0.02, 0.5), looks_at_m=(0.4, 0, 0), up=(1, 0.1, 0)
).mount_from_optical()
SLOPE = (0.03, -0.04, -0.02)


def place(rgb, depth_m, pose=POSE):
    return place_plants(WeedDetector(FinderSettings()).detect(rgb), depth_m, LENS, pose, 0.0)


def depth_inside_m(polygon_m, x, y):
    return cv2.pointPolygonTest(np.array(polygon_m, np.float32), (x, y), True)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.floats(0.3, 0.48), st.floats(-0.14, 0.14), st.floats(0.01, 0.1), st.sampled_from([0, 0.3]))
def test_a_leaf_is_placed_at_its_own_height_within_a_snug_outline(x, y, z, holes):
    rgb, depth_m = leaf_frame([(x, y, z, 0.02, CROP_GREEN)], POSE, SLOPE)
    rng = np.random.default_rng(0)
    spoilt = rng.random(depth_m.shape) < holes
    depth_m[spoilt] = rng.choice([0, np.nan, np.inf, -1], spoilt.sum())
    (seen,) = place(rgb, depth_m).plants
    assert seen.point_m[:2] == pytest.approx((x, y), abs=0.004)
    assert seen.point_m[2] == pytest.approx(np.dot(SLOPE, (x, y, 1)), abs=0.001)
    assert 0.02 <= depth_inside_m(seen.outline_m, x, y) < 0.023
    assert cv2.isContourConvex(np.array(seen.outline_m, np.float32)) and not seen.cut


@pytest.mark.parametrize("webcam", [False, True])
def test_a_plant_without_depth_is_put_on_the_ground_and_outlined_at_any_height(webcam):
    rgb, depth_m = leaf_frame([(0.45, 0.14, 0.1, 0.02, CROP_GREEN)], POSE)
    depth_m[rgb[..., 1] == CROP_GREEN[1]] = 0
    (seen,) = place(rgb, None if webcam else depth_m).plants
    assert seen.point_m == pytest.approx((0.475, 0.17, 0), abs=0.004)
    assert depth_inside_m(seen.outline_m, 0.45, 0.14) >= 0.02


def test_the_view_is_within_the_frame_and_a_plant_on_its_edge_is_cut():
    view_m = place(*leaf_frame([], POSE, SLOPE)).view_m
    ring_m = np.linspace(view_m, np.roll(view_m, 1, axis=0), 9).reshape(-1, 2)
    points_m = np.column_stack((ring_m, ring_m @ SLOPE[:2] + SLOPE[2]))
    optical_m = (points_m - POSE[:3, 3]) @ POSE[:3, :3]
    pixels = cv2.projectPoints(optical_m, np.zeros(3), np.zeros(3), LENS.matrix(), np.array(LENS.distortion))
    margins = np.minimum(pixels[0][:, 0], (319, 239) - pixels[0][:, 0]).min(axis=1)
    assert margins.min() > -0.1 and margins.max() < 6
    assert place(*leaf_frame([(*view_m[0], 0.02, 0.04, CROP_GREEN)], POSE, SLOPE)).plants[0].cut


@pytest.mark.parametrize(
    ("factor", "reason"), [(0, "valid depth"), (np.nan, "valid depth"), (4, "ground"), (0.1, "ground")]
)
def test_wrong_depth_is_never_bare_ground(factor, reason):
    rgb, depth_m = leaf_frame([], POSE)
    with pytest.raises(UnusableFrame, match=reason):
        place(rgb, depth_m * np.float32(factor))


def test_a_camera_that_does_not_look_down_is_refused():
    with pytest.raises(UnusableFrame, match="look down"):
        place(*leaf_frame([], POSE), POSE @ np.diag((1, -1, -1, 1)))


def test_a_frame_that_could_hide_a_crop_is_refused():
    rgb, _ = leaf_frame([(0.4, 0, 0.05, 0.05, CROP_GREEN)], POSE)
    check_exposure(rgb)
    half = rgb * (np.arange(320) < 160)[:, None]
    frames = {
        "dark": rgb // 5,
        "too dark": half,
        "washed": cv2.add(rgb, (170,) * 4),
        "colour": rgb[..., [1] * 3],
    }
    for reason, frame in frames.items():
        with pytest.raises(UnusableFrame, match=reason):
            check_exposure(frame)
