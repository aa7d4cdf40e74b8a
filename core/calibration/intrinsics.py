"""A lens's focal lengths, centre and distortion, from views of a board."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..messages.calibration import Finding, Quality, View
from ..messages.perception import CameraCalibration
from ..messages.sensors import Intrinsics
from .finding import locate_target, miss_px
from .quality import MAX_ERROR_PX, PoorSet, rms

MIN_VIEWS, MAX_VIEWS = 6, 200
MIN_CORNERS = 80  # in all
MIN_COVERAGE = 0.4  # of the image, by the outline of all corners
MIN_TILT_RAD = math.radians(6)  # RMS, between the views
FOLDS = 5


def solve_intrinsics(views: Sequence[View], size_px: tuple[int, int]) -> Finding:
    """`size_px` is width and height. Raises PoorSet."""
    if len(views) > MAX_VIEWS:
        raise PoorSet(f"{len(views)} views are more than the limit of {MAX_VIEWS}; 20 are enough")
    kept = list(range(len(views)))
    while True:
        used = [views[index] for index in kept]
        _check_spread(used, size_px)
        lens = _fit(used, size_px)
        errors_px = np.array([_error_px(view, lens) for view in used])
        if errors_px.max() <= max(4 * np.median(errors_px), 0.5) or len(kept) <= 0.7 * len(views):
            break
        del kept[int(errors_px.argmax())]
    normals = np.array([pose[:3, 2] for view in used if (pose := locate_target(view, lens)) is not None])
    if len(normals) < MIN_VIEWS or np.linalg.norm(normals.std(axis=0)) < MIN_TILT_RAD:
        raise PoorSet(
            "the board faces one way in all views, which hides the focal length; tilt it by 30°, each way"
        )
    for fold in range(FOLDS):
        others = _fit([view for index, view in enumerate(used) if index % FOLDS != fold], size_px)
        errors_px[fold::FOLDS] = [_error_px(view, others) for view in used[fold::FOLDS]]
    if not (error_px := rms(errors_px)) <= MAX_ERROR_PX:
        raise PoorSet(
            f"the views disagree by {error_px:.1f} px; glue the board to something flat, and hold it still"
        )
    dropped = tuple(index + 1 for index in range(len(views)) if index not in kept)
    quality = Quality(used=len(used), dropped=dropped, error_px=error_px)
    return Finding(calibration=CameraCalibration(intrinsics=lens), quality=quality)


def coverage(views: Sequence[View], size_px: tuple[int, int]) -> float:
    outline = cv2.convexHull(np.concatenate([view.pixels for view in views]).astype(np.float32))
    return cv2.contourArea(outline) / math.prod(size_px)


def _check_spread(views: Sequence[View], size_px: tuple[int, int]) -> None:
    if len(views) < MIN_VIEWS:
        raise PoorSet(
            f"only {len(views)} views show the target well; take at least {MIN_VIEWS}, and better 15"
        )
    if sum(len(view.pixels) for view in views) < MIN_CORNERS:
        raise PoorSet(
            f"a tag has too few corners; use a ChArUco board, or take {MIN_CORNERS // 4} views or more"
        )
    if (share := coverage(views, size_px)) < MIN_COVERAGE:
        raise PoorSet(
            f"the views cover {share:.0%} of the image; show the board near each edge and corner too"
        )


def _fit(views: Sequence[View], size_px: tuple[int, int]) -> Intrinsics:
    """k3 stays 0: it adds little inside the views, and swings wildly beyond them."""
    points_m = [view.points_m.astype(np.float32) for view in views]
    pixels = [view.pixels.astype(np.float32) for view in views]
    try:
        _, matrix, distortion, _, _ = cv2.calibrateCamera(
            points_m, pixels, size_px, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
        )
        (fx_px, _, cx_px), (_, fy_px, cy_px), _ = matrix.tolist()
        k1, k2, p1, p2 = distortion.ravel()[:4].tolist()
        return Intrinsics(
            fx_px=fx_px, fy_px=fy_px, cx_px=cx_px, cy_px=cy_px, distortion=(k1, k2, p1, p2, 0.0)
        )
    except (cv2.error, ValueError):
        raise PoorSet(
            "no lens fits these views; tilt the board by 30°, each way, and hold it still"
        ) from None


def _error_px(view: View, lens: Intrinsics) -> float:
    pose = locate_target(view, lens)
    return math.inf if pose is None else miss_px(view, pose, lens)
