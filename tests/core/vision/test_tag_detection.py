import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from zenrig.core.geometry import wrap_angle
from zenrig.core.kernels.edges import fit_quad
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.robot import CameraSpec
from zenrig.core.vision.mount import base_from_optical
from zenrig.core.vision.tag_pose import locate_tag
from zenrig.core.vision.tags import Detection, find_tags

FAMILY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
LENS = Intrinsics(fx_px=500, fy_px=540, cx_px=310, cy_px=250, distortion=(-0.2, 0.05, 0.001, 0.002, 0))
MOUNT = base_from_optical(CameraSpec(driver="sim", height_m=0.0))


def project(x_m, y_m, yaw_rad, height_m=0.1):
    """The corners of an upright 0.16 m tag, as OpenCV projects them for a level camera at the origin."""
    aside, up = np.array([(-1, 1, 1, -1), (1, 1, -1, -1)]) * 0.08
    optical = np.column_stack(
        (-y_m - aside * math.cos(yaw_rad), -height_m - up, x_m - aside * math.sin(yaw_rad))
    )
    return cv2.projectPoints(optical, np.zeros(3), np.zeros(3), LENS.matrix(), np.array(LENS.distortion))[0][
        :, 0
    ]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("blur_px", [0.5, 3.0])
def test_a_printed_tag_gives_its_id_and_ordered_corners_at_any_turn(turns, blur_px):
    sheet = np.rot90(np.pad(FAMILY.generateImageMarker(586, 120), 40, constant_values=255), turns)
    (tag,) = find_tags(cv2.cvtColor(cv2.GaussianBlur(sheet, None, blur_px), cv2.COLOR_GRAY2RGB))
    corners_px = np.array([(39.5, 39.5), (159.5, 39.5), (159.5, 159.5), (39.5, 159.5)])
    assert tag.id == 586
    assert tag.corners_px == pytest.approx(np.roll(corners_px, turns, axis=0), abs=0.2)


def test_a_large_frame_gives_corners_at_its_full_resolution():
    sheet = np.pad(FAMILY.generateImageMarker(5, 160), ((1001, 839), (2002, 838)), constant_values=255)
    (tag,) = find_tags(cv2.cvtColor(sheet, cv2.COLOR_GRAY2RGB))
    assert tag.corners_px[[0, 2]] == pytest.approx(np.array([(2001.5, 1000.5), (2161.5, 1160.5)]), abs=0.2)


def test_squares_with_random_codes_are_not_tags():
    codes = np.random.default_rng(0).integers(0, 2, (10, 10, 6, 6), np.uint8) * 255
    rim = ((0, 0), (0, 0), (1, 1), (1, 1))
    sheet = (
        np.pad(np.pad(codes, rim), np.multiply(rim, 2), constant_values=255).swapaxes(1, 2).reshape(120, 120)
    )
    assert find_tags(np.dstack([sheet.repeat(4, 0).repeat(4, 1)] * 3)) == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (8, 8), (9, 300), (100, 100)])
def test_noise_of_any_size_holds_no_tag(shape):
    assert find_tags(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)) == []


@given(arrays(np.uint8, (8, 9)), arrays(float, (4, 2), elements=st.floats(-30, 30), fill=st.nothing()))
def test_fitting_any_quadrilateral_fails_or_gives_finite_corners(image, corners):
    assert not fit_quad(image, corners, 8) or np.isfinite(corners).all()


@pytest.mark.parametrize("pose", [(1.0, 0.3, 2.5), (2.0, -0.8, -2.8), (0.6, 0.0, math.pi)])
@pytest.mark.parametrize("turns", range(4))
def test_exact_corners_give_the_pose_through_a_distorting_lens(pose, turns):
    seen = locate_tag(Detection(1, np.roll(project(*pose), turns, axis=0)), LENS, 0.16, MOUNT)
    assert seen.base_from_tag[:2] == pytest.approx(pose[:2], abs=1e-3)
    assert abs(wrap_angle(seen.base_from_tag.yaw_rad - pose[2])) < 0.01


@pytest.mark.parametrize("range_m", [0.7, 2.0, 5.0])
def test_the_sigmas_cover_the_errors_of_noisy_corners_and_mirrored_poses(range_m):
    rng, scores = np.random.default_rng(0), []
    for yaw_rad in math.pi + rng.uniform(-1, 1, 300):
        seen = locate_tag(
            Detection(1, project(range_m, 0, yaw_rad) + rng.normal(0, 0.2, (4, 2))), LENS, 0.16, MOUNT
        )
        yaw_error_rad = wrap_angle(seen.base_from_tag.yaw_rad - yaw_rad)
        scores.append(
            (
                seen.base_from_tag.distance_to((range_m, 0)) / seen.range_sigma_m,
                yaw_error_rad / seen.yaw_sigma_rad,
            )
        )
    assert (np.abs(scores) < 3).mean(axis=0).min() > 0.98
    assert np.sqrt(np.square(scores).mean(axis=0)).min() > 0.2


def test_a_tag_that_lies_flat_has_no_pose_in_the_plane():
    looking_down = base_from_optical(CameraSpec(driver="sim", pitch_rad=1.5))
    assert locate_tag(Detection(1, project(1.0, 0.0, 3.0)), LENS, 0.16, looking_down) is None


@given(st.floats(1e-300, 1e8), st.floats(-1e8, 1e8), st.floats(-1e8, 1e8), st.floats(1e-300, 1e8))
def test_absurd_intrinsics_give_nothing_or_a_valid_sighting(focal_px, centre_px, k1, size_m):
    lens = Intrinsics(fx_px=focal_px, fy_px=500, cx_px=centre_px, cy_px=0, distortion=(k1, 0, 0, 0, 0))
    seen = locate_tag(Detection(1, project(1.0, 0.0, 3.0)), lens, size_m, MOUNT)
    assert seen is None or seen.range_sigma_m > 0
