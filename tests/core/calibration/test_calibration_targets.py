import re

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from zenrig.core.calibration.finding import find_target
from zenrig.core.calibration.sheet import draw_sheet, sheet_pdf
from zenrig.core.calibration.targets import draw_target
from zenrig.core.messages.calibration import Target

TARGETS = [
    Target(kind="apriltag", side_m=0.06, id=7),
    Target(kind="aruco", side_m=0.06, id=7),
    Target(kind="charuco", side_m=0.025),
    Target(kind="chessboard", side_m=0.025),
    Target(kind="chessboard", side_m=0.025, columns=6, rows=7),
]
CAMERA = np.array([[600, 0, 320], [0, 610, 240], [0, 0, 1.0]])
kinds = pytest.mark.parametrize("target", TARGETS, ids=lambda target: f"{target.kind}{target.columns}")


def photograph(target, turn_deg):
    """A slanted, noisy image, and the homography from the target's metres to its pixels."""
    picture, (width_m, height_m) = draw_target(target, 16)
    step_m = width_m / picture.shape[1]
    metres_from_dots = np.array(
        [[step_m, 0, (step_m - width_m) / 2], [0, -step_m, (height_m - step_m) / 2], [0, 0, 1]]
    )
    turn = Rotation.from_euler("zxy", (turn_deg, 155, 15), degrees=True).as_matrix()
    truth = CAMERA @ np.column_stack((turn[:, :2], (0.01, 0, 0.42)))
    thrice = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]]) @ truth @ metres_from_dots
    grey = cv2.resize(
        cv2.warpPerspective(picture, thrice, (1920, 1440), borderValue=150),
        (640, 480),
        interpolation=cv2.INTER_AREA,
    )
    grey = 20 + 0.8 * cv2.GaussianBlur(grey, (0, 0), 0.6) + np.random.default_rng(0).normal(0, 2, grey.shape)
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2RGB), truth


@kinds
@pytest.mark.parametrize("turn_deg", [10, 100, 190, 280])
def test_corners_are_found_to_a_fraction_of_a_pixel_whichever_way_up(target, turn_deg):
    rgb, truth = photograph(target, turn_deg)
    view = find_target(rgb, target)
    expected = cv2.perspectiveTransform(view.points_m[None, :, :2].copy(), truth)[0]
    assert np.linalg.norm(view.pixels - expected, axis=1).mean() < 0.2
    assert not view.symmetric


def test_a_chessboard_that_looks_the_same_upside_down_says_so():
    target = Target(kind="chessboard", side_m=0.025, columns=7, rows=5)
    assert find_target(photograph(target, 10)[0], target).symmetric


def test_a_charuco_board_may_be_half_hidden():
    rgb, _ = photograph(TARGETS[2], 10)
    rgb[:, 380:] = 90
    assert 8 <= len(find_target(rgb, TARGETS[2]).pixels) < 30


@kinds
def test_an_image_without_the_target_gives_nothing(target):
    for shape in ((1, 1, 3), (120, 160, 3)):
        assert find_target(np.random.default_rng(0).integers(0, 256, shape, np.uint8), target) is None


def test_another_tag_than_the_named_one_is_ignored():
    assert find_target(photograph(TARGETS[0], 10)[0], Target(kind="apriltag", side_m=0.06, id=8)) is None


@kinds
def test_the_print_has_its_true_size_and_fits_a4_and_letter(target):
    box = re.search(rb"MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", sheet_pdf(target))
    width_m, height_m = (float(points) / 72 * 0.0254 for points in box.groups())
    assert width_m < 0.2101 and height_m < 0.2794
    page = draw_sheet(target)[0].convert("RGB").reduce(4)
    view = find_target(np.array(page), target)
    side_m = np.linalg.norm(view.pixels[1] - view.pixels[0]) / page.width * width_m
    assert side_m == pytest.approx(target.side_m, abs=0.0002)
