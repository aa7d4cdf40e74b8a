"""From a depth sensor's counts to metres as the colour camera sees them."""

import cv2
import numpy as np

from ..kernels.depth_view import nearest_in_view
from ..messages.sensors import Intrinsics

HOLE = np.ones((5, 5), np.uint8)  # a hole that this fits into stays
SURROUNDINGS = np.ones((9, 9), np.uint8)  # from anywhere in a smaller hole, this reaches across it
SAME_SURFACE = 0.02  # of the depth
NEAREST_M = 0.1  # what is nearer may be missing at the image's edge
MAX_SLOPE = 3.0  # of a ray: beyond 72° from the axis, a lens model says nothing

Size = tuple[int, int]  # width and height


class Aligner:
    """Each depth pixel is moved into a pinhole view from the colour camera's place, where the nearest wins.

    That view has the depth sensor's focal length, so the pixels land about one apart. Each colour pixel then
    looks its own ray up in it, which accounts for the colour lens's scale and distortion.
    """

    def __init__(
        self,
        depth_lens: Intrinsics,
        depth_size: Size,
        colour_lens: Intrinsics,
        colour_size: Size,
        colour_from_depth: np.ndarray,
    ) -> None:
        pinhole = depth_lens.matrix()
        lookup = _rays(colour_lens, colour_size)[..., :2] * pinhole.diagonal()[:2] + pinhole[:2, 2]
        lookup = np.rint(lookup).astype(np.int16)
        corner = lookup.min(axis=(0, 1)) - 1  # a border takes what the colour camera doesn't see
        pinhole[:2, 2] -= corner - 0.5  # so that truncating rounds
        self._lookup = lookup - corner
        self._width, self._height = (self._lookup.max(axis=(0, 1)) + 2).tolist()
        projection = pinhole @ colour_from_depth[:3]
        per_m, self._shift_m = _rays(depth_lens, depth_size) @ projection[:, :3].T, projection[:, 3]
        # A depth sensor may see twice as much as the colour camera. What can't land in the view is left out.
        ends = np.array(
            [ray[..., :2] / ray[..., 2:] for ray in (per_m, per_m + projection[:, 3] / NEAREST_M)]
        )
        lands = ((ends.max(axis=0) >= 0) & (ends.min(axis=0) <= (self._width, self._height))).all(axis=-1)
        left, top, width, height = cv2.boundingRect(lands.astype(np.uint8))
        self._part = np.s_[top : top + height, left : left + width]
        self._per_count = np.ascontiguousarray(per_m[self._part].reshape(-1, 3).T, np.float32)

    def in_metres(self, counts: np.ndarray, unit_m: float, fill_holes: bool) -> np.ndarray:
        """The counts are a uint16 image, with 0 or the top value where there is no depth."""
        view = np.zeros((self._height, self._width), np.uint16)
        nearest_in_view(
            np.ascontiguousarray(counts[self._part]), self._per_count, self._shift_m / unit_m, view
        )
        aligned = cv2.remap(filled(view) if fill_holes else view, self._lookup, None, cv2.INTER_NEAREST)  # pyright: ignore[reportCallIssue, reportArgumentType]
        return np.multiply(aligned, unit_m, dtype=np.float32)


def filled(counts: np.ndarray) -> np.ndarray:
    """Close narrow holes within a surface. A hole at an edge never gets the depth of the nearer side."""
    closed = cv2.morphologyEx(counts, cv2.MORPH_CLOSE, HOLE)
    farthest = cv2.dilate(counts, SURROUNDINGS)
    fits = (counts == 0) & (farthest - closed <= closed // round(1 / SAME_SURFACE))
    return counts + closed * fits


def _rays(lens: Intrinsics, size: Size) -> np.ndarray:
    """Each pixel's (x, y, 1), shape (height, width, 3)."""
    pixels = np.indices(size[::-1], np.float64)[::-1].transpose(1, 2, 0)
    if any(lens.distortion):
        flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), lens.matrix(), np.array(lens.distortion))
        slopes = flat.reshape(pixels.shape)
    else:
        slopes = (pixels - (lens.cx_px, lens.cy_px)) / (lens.fx_px, lens.fy_px)
    return np.dstack((slopes.clip(-MAX_SLOPE, MAX_SLOPE), np.ones(size[::-1])))
