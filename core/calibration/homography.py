"""From a fixed camera's undistorted pixels to places on the table."""

import cv2
import numpy as np

from ..messages.calibration import Finding, Quality
from ..messages.perception import CameraCalibration
from ..messages.sensors import Intrinsics
from ..space import inverse
from .quality import MAX_ERROR_M, PoorSet, rms

MIN_POINTS, MAX_POINTS = 4, 200
PERSPECTIVE_POINTS = 8  # with fewer, a homography's two extra unknowns mostly fit the noise
MIN_SPREAD_M = 0.015  # RMS, across the points' narrowest direction
OUTLIER_M = 0.004


def solve_homography(
    pixels: np.ndarray,
    table_m: np.ndarray,
    lens: Intrinsics | None = None,
    own_lens: Intrinsics | None = None,
) -> Finding:
    """From pixels and their places, both (count, 2). Raises PoorSet.

    `lens` straightens the pixels first. `own_lens` goes into the result, for a driver that does not know it.
    """
    if len(pixels) > MAX_POINTS:
        raise PoorSet(f"{len(pixels)} points are more than the limit of {MAX_POINTS}; 12 are enough")
    pixels, kept = undistorted(pixels, lens) if lens and len(pixels) else pixels, np.arange(len(pixels))
    while True:
        _check_spread(pixels[kept], table_m[kept])
        perspective = len(kept) >= PERSPECTIVE_POINTS
        errors_m, others_m = _left_out(pixels[kept], table_m[kept], perspective)
        suspect = int(others_m.argmin())  # the point without which the others agree best
        spare = len(kept) > max(MIN_POINTS + 1, 0.7 * len(pixels))
        if not spare or errors_m[suspect] <= max(OUTLIER_M, min(8 * others_m[suspect], 2 * MAX_ERROR_M)):
            break
        kept = np.delete(kept, suspect)
    slant = f"; a camera that looks at a slant needs {PERSPECTIVE_POINTS} points or more" * (not perspective)
    if not rms(errors_m) <= MAX_ERROR_M:
        raise PoorSet(
            f"the points disagree by {1000 * rms(errors_m):.0f} mm; check each one's pixel and place{slant}"
        )
    quality = Quality(
        used=len(kept),
        dropped=tuple((np.setdiff1d(np.arange(len(pixels)), kept) + 1).tolist()),
        error_m=rms(errors_m),
        worst_m=errors_m.max(),
        notes=() if perspective else (f"The map is affine{slant}.",),
    )
    matrix = _fit(pixels[kept], table_m[kept], perspective)
    return Finding(
        calibration=CameraCalibration(table_from_pixels=matrix.tolist(), intrinsics=own_lens), quality=quality
    )


def verify_homography(table_from_pixels: np.ndarray, pixels: np.ndarray, table_m: np.ndarray) -> Quality:
    errors_m = _errors_m(table_from_pixels, pixels, table_m)
    return Quality(used=len(pixels), error_m=rms(errors_m), worst_m=errors_m.max())


def homography_of(base_from_optical: np.ndarray, lens: Intrinsics, table_z_m: float) -> np.ndarray:
    """The one that a calibrated camera has."""
    table_axes = np.array(((1, 0, 0), (0, 1, 0), (0, 0, table_z_m), (0, 0, 1)))
    return np.linalg.pinv(lens.matrix() @ inverse(base_from_optical)[:3] @ table_axes)


def undistorted(pixels: np.ndarray, lens: Intrinsics) -> np.ndarray:
    matrix = lens.matrix()
    return cv2.undistortPoints(pixels[:, None], matrix, np.array(lens.distortion), P=matrix).reshape(-1, 2)


def _check_spread(pixels: np.ndarray, table_m: np.ndarray) -> None:
    if len(pixels) < MIN_POINTS:
        raise PoorSet(f"only {len(pixels)} points; take at least {MIN_POINTS}, and better 12")
    for points, least in ((table_m, MIN_SPREAD_M), (pixels, 5.0)):
        if np.linalg.svd(points - points.mean(axis=0))[1][1] < least * np.sqrt(len(points)):
            raise PoorSet("the points lie in one line or close together; spread them over the working area")


def _left_out(pixels: np.ndarray, table_m: np.ndarray, perspective: bool) -> tuple[np.ndarray, np.ndarray]:
    """With each point left out in turn: its own error, and the RMS error of the others."""
    others = ~np.eye(len(pixels), dtype=bool)
    errors_m = np.array(
        [_errors_m(_fit(pixels[rest], table_m[rest], perspective), pixels, table_m) for rest in others]
    )
    return errors_m.diagonal(), np.sqrt((errors_m**2).mean(axis=1, where=others))


def _fit(pixels: np.ndarray, table_m: np.ndarray, perspective: bool) -> np.ndarray:
    if perspective and (matrix := cv2.findHomography(pixels, table_m)[0]) is not None:
        return matrix
    return np.vstack(
        (np.linalg.lstsq(np.column_stack((pixels, np.ones(len(pixels)))), table_m)[0].T, (0, 0, 1))
    )


def _errors_m(table_from_pixels: np.ndarray, pixels: np.ndarray, table_m: np.ndarray) -> np.ndarray:
    return np.linalg.norm(cv2.perspectiveTransform(pixels[None], table_from_pixels)[0] - table_m, axis=1)
