"""Finding a target's corners in an image, to a fraction of a pixel."""

import cv2
import numpy as np

from ..kernels.edges import fit_quad
from ..messages.calibration import Target, View
from ..messages.sensors import Intrinsics
from ..space import apply
from ..vision.tags import Detection, find_tags
from .targets import ARUCO_CELLS, MARKER_SHARE, aruco_family, charuco_board, corners_m

MIN_BOARD_CORNERS = 8
BORDER_PX = 3  # an edge nearer to the image's own is placed badly


def find_target(rgb: np.ndarray, target: Target) -> View | None:
    """Only a ChArUco board may be partly hidden."""
    if min(rgb.shape[:2]) < 32:
        return None
    grey, points_m = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), corners_m(target)
    if target.kind == "chessboard":
        return _find_chessboard(grey, target)
    if target.kind == "charuco":
        return _find_charuco(grey, target)
    for tag in find_tags(rgb) if target.kind == "apriltag" else _find_markers(grey):
        inside = (tag.corners_px > BORDER_PX) & (tag.corners_px < np.array(grey.shape[::-1]) - 1 - BORDER_PX)
        if target.id in (None, tag.id) and inside.all():
            return View(points_m=points_m, pixels=tag.corners_px)
    return None


def locate_target(view: View, lens: Intrinsics) -> np.ndarray | None:
    """optical_from_target, or None if no flat target in front of the camera looks like that."""
    seen = view.points_m, view.pixels, lens.matrix(), np.array(lens.distortion)
    try:
        _, turn, shift_m = cv2.solvePnP(*seen, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift_m = cv2.solvePnPRefineLM(*seen, turn, shift_m)
    except cv2.error:
        return None
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift_m.ravel()
    return pose if np.isfinite(pose).all() and 0 < pose[2, 3] < 100 else None


def pixels_at(view: View, places_m: np.ndarray) -> np.ndarray:
    """Where the image has places (count, 2) of the target's face, be they corners or not."""
    return cv2.perspectiveTransform(places_m[None], cv2.findHomography(view.points_m[:, :2], view.pixels)[0])[
        0
    ]


def project(points_m: np.ndarray, lens: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    """Points of the optical frame as pixels, and the slopes of those by x y z, fx fy cx cy and k1."""
    pixels, slopes = cv2.projectPoints(
        points_m, np.zeros(3), np.zeros(3), lens.matrix(), np.array(lens.distortion)
    )
    return pixels.reshape(-1, 2), slopes[:, 3:11].reshape(-1, 2, 8)


def miss_px(view: View, optical_from_target: np.ndarray, lens: Intrinsics) -> float:
    """The RMS distance between the corners as seen and as that pose has them."""
    misses_px = project(apply(optical_from_target, view.points_m), lens)[0] - view.pixels
    return float(np.sqrt((misses_px**2).sum(axis=1).mean()))


def _find_markers(grey: np.ndarray) -> list[Detection]:
    """ArUco markers, largest first."""
    quads, ids, _ = cv2.aruco.ArucoDetector(aruco_family()).detectMarkers(grey)
    found = [
        Detection(int(id), quad.reshape(4, 2).astype(float))
        for quad, id in zip(quads, () if ids is None else ids.ravel(), strict=True)
    ]
    fitted = [marker for marker in found if fit_quad(grey, marker.corners_px, ARUCO_CELLS)]
    return sorted(fitted, key=lambda marker: -cv2.contourArea(marker.corners_px.astype(np.float32)))


def _find_charuco(grey: np.ndarray, target: Target) -> View | None:
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(charuco_board(target)).detectBoard(grey)
    if ids is None or len(ids) < MIN_BOARD_CORNERS:
        return None
    points_m, pixels = corners_m(target)[ids.ravel().astype(int)], pixels.reshape(-1, 2)
    if np.linalg.svd(points_m - points_m.mean(axis=0))[1][1] < target.side_m:  # all but in one line
        return None
    return View(points_m=points_m, pixels=_sharpened(grey, pixels, (1 - MARKER_SHARE) / 2))


def _find_chessboard(grey: np.ndarray, target: Target) -> View | None:
    """The board is read face on, with a black square at its top left, if its colours can tell."""
    found, pixels = cv2.findChessboardCornersSB(grey, (target.columns - 1, target.rows - 1))
    if not found:
        return None
    grid = _sharpened(grey, pixels.reshape(-1, 2), 0.3).reshape(target.rows - 1, target.columns - 1, 2)
    if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
        grid = grid[:, ::-1]
    middles = np.rint((grid[:-1, :-1] + grid[1:, 1:]) / 2).astype(int)
    levels, even = grey[middles[..., 1], middles[..., 0]], np.indices(middles.shape[:2]).sum(axis=0) % 2 == 0
    if levels[even].mean() > levels[~even].mean():
        grid = grid[::-1, ::-1]
    symmetric = (target.columns + target.rows) % 2 == 0
    return View(points_m=corners_m(target), pixels=grid.reshape(-1, 2), symmetric=symmetric)


def _sharpened(grey: np.ndarray, pixels: np.ndarray, share: float) -> np.ndarray:
    """Each corner is sought within a share of a square, so that it sees no other edge."""
    gaps_px = np.linalg.norm(pixels[:, None] - pixels, axis=2)
    reach_px = int(np.clip(share * np.median(np.sort(gaps_px)[:, 1]), 2, 10))
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.002)
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.8)  # a sharp edge would pull corners to whole pixels
    return cv2.cornerSubPix(smooth, pixels.astype(np.float32), (reach_px, reach_px), (-1, -1), until).reshape(
        -1, 2
    )
