"""What each target looks like, and where its corners are."""

import cv2
import numpy as np

from ..messages.calibration import Target
from ..space import pose_from
from ..vision import tags

HAND_TARGET = Target(kind="apriltag", side_m=0.06)  # for a fixed camera
TABLE_TARGET = Target(kind="charuco", side_m=0.025)  # for a camera on the wrist, and for intrinsics
ARUCO_CELLS = 7  # across a marker's black square
MARKER_SHARE = 0.7  # of a ChArUco board's square


def usual_target(on_wrist: bool) -> Target:
    return TABLE_TARGET if on_wrist else HAND_TARGET


def draw_target(target: Target, cell_px: int = 8) -> tuple[np.ndarray, tuple[float, float]]:
    """A grey image with its white border, and its width and height in metres."""
    if target.kind == "apriltag":
        cells, per_side = np.pad(tags.pattern(target.id or 0), 1, constant_values=True), tags.CELLS
    elif target.kind == "aruco":
        marker = aruco_family().generateImageMarker(target.id or 0, ARUCO_CELLS) > 0
        cells, per_side = np.pad(marker, 1, constant_values=True), ARUCO_CELLS
    else:
        per_side = round(ARUCO_CELLS / MARKER_SHARE)
        cells = np.pad(_board_cells(target, 2 * per_side), per_side, constant_values=True)
        per_side, cell_px = 2 * per_side, max(1, cell_px // 2)
    height_m, width_m = (count * target.side_m / per_side for count in cells.shape)
    return np.kron(cells, np.full((cell_px, cell_px), 255)).astype(np.uint8), (width_m, height_m)


def tool_from_card(target: Target) -> np.ndarray:
    """A card that is held between the fingers: it sticks out beyond them, and faces along the tool's x."""
    return pose_from((0, 0, draw_target(target, 1)[1][1] / 2 + 0.005), (np.pi / 2, 0, np.pi / 2))


def corners_m(target: Target) -> np.ndarray:
    """Shape (count, 3). A tag's go clockwise from its top left, and a board's inner ones row by row."""
    if target.is_tag:
        return tags.square_m(target.side_m)
    down, right = np.mgrid[1 : target.rows, 1 : target.columns].reshape(2, -1)
    return np.column_stack((right - target.columns / 2, target.rows / 2 - down, 0 * down)) * target.side_m


def aruco_family() -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_250)


def charuco_board(target: Target) -> cv2.aruco.CharucoBoard:
    return cv2.aruco.CharucoBoard((target.columns, target.rows), 1.0, MARKER_SHARE, aruco_family())


def _board_cells(target: Target, per_side: int) -> np.ndarray:
    """True where white. The top left square is black."""
    if target.kind == "charuco":
        return charuco_board(target).generateImage((target.columns * per_side, target.rows * per_side)) > 0
    squares = np.indices((target.rows, target.columns)).sum(axis=0) % 2
    return np.kron(squares, np.ones((per_side, per_side))) > 0
