"""A simulated camera's lens: the ray of each pixel, and the pixels that a solid may cover."""

from functools import lru_cache

import cv2
import numpy as np

from ...core.kernels.table_render import NEAR_M
from ...core.messages.sensors import Intrinsics


class Lens:
    def __init__(self, intrinsics: Intrinsics, width_px: int, height_px: int) -> None:
        self._intrinsics = intrinsics
        self.rays = self.rays_at(np.arange(width_px), np.arange(height_px))
        # The least and greatest y of each row, and x of each column.
        self._spans = [(self.rays[..., axis].min(axis), self.rays[..., axis].max(axis)) for axis in (1, 0)]

    @staticmethod
    def shared(intrinsics: Intrinsics, width_px: int, height_px: int) -> "Lens":
        return _lens(intrinsics.model_dump_json(), width_px, height_px)

    def rays_at(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """x and y at a depth of 1, for each row and column."""
        pixels, lens = np.stack(np.meshgrid(columns, rows), axis=-1).astype(np.float32), self._intrinsics
        rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), lens.matrix(), np.array(lens.distortion))
        return rays.reshape(pixels.shape)

    def covered(self, corners_m: np.ndarray) -> np.ndarray:
        """For each solid's corners, in the optical frame: the first and end row, and then column."""
        ahead = corners_m[..., 2] > NEAR_M
        rays = corners_m[..., :2] / np.maximum(corners_m[..., 2:], NEAR_M)
        pixels = []
        for axis, (lowest, highest) in zip((1, 0), self._spans, strict=True):
            first = np.searchsorted(highest, rays[..., axis].min(axis=1))
            last = np.searchsorted(lowest, rays[..., axis].max(axis=1))
            pixels += [
                first * ahead.all(axis=1),
                np.where(ahead.all(axis=1), last, len(lowest) * ahead.any(axis=1)),
            ]
        return np.column_stack(pixels)


@lru_cache(maxsize=4)
def _lens(intrinsics_json: str, width_px: int, height_px: int) -> Lens:
    return Lens(Intrinsics.model_validate_json(intrinsics_json), width_px, height_px)
