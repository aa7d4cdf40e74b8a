"""A frame with the pose that it was taken from: pixels to points, and points to pixels."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import cast

import cv2
import numpy as np

from ..errors import ConfigError
from ..kernels.foreground import capsule_gaps
from ..messages.sensors import Intrinsics
from ..space import apply

MAX_PIXELS = 3840 * 2160
MAX_DEPTH_M = 100.0
ARM_MARGIN_M = 0.005

_UNDISTORTION = (cv2.TERM_CRITERIA_COUNT, 10, 0.0)


def pixel_rays(intrinsics: Intrinsics, height: int, width: int) -> np.ndarray:
    """Each pixel's x and y at a depth of 1, shape (height, width, 2), read-only."""
    return _pixel_rays(cast(Hashable, intrinsics), height, width)


@lru_cache(maxsize=8)
def _pixel_rays(intrinsics: Intrinsics, height: int, width: int) -> np.ndarray:
    if height * width > MAX_PIXELS:
        raise ConfigError(f"a frame of {width} × {height} is over the limit of 3840 × 2160 pixels")
    pixels = np.stack(np.meshgrid(np.arange(width, dtype="f4"), np.arange(height, dtype="f4")), axis=-1)
    lens = intrinsics.matrix(), np.array(intrinsics.distortion)
    if hasattr(cv2, "undistortPointsIter"):  # OpenCV 4's name
        rays = vars(cv2)["undistortPointsIter"](pixels.reshape(-1, 1, 2), *lens, None, None, _UNDISTORTION)
    else:
        rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), *lens, criteria=_UNDISTORTION)
    rays = rays.reshape(height, width, 2)
    rays[~(np.abs(rays) < 100)] = np.nan
    rays.flags.writeable = False
    return rays


def deproject(depth_m: np.ndarray, intrinsics: Intrinsics, stride: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Points in the optical frame, and which of the strided pixels gave them. A hole gives none."""
    rays, depth_m = pixel_rays(intrinsics, *depth_m.shape)[::stride, ::stride], depth_m[::stride, ::stride]
    valid = (depth_m > 0) & (depth_m < MAX_DEPTH_M) & np.isfinite(rays[..., 0] + rays[..., 1])
    reach_m = depth_m[valid].astype(float)
    return np.column_stack((rays[..., 0][valid] * reach_m, rays[..., 1][valid] * reach_m, reach_m)), valid


@dataclass(frozen=True, eq=False)
class View:
    rgb: np.ndarray
    depth_m: np.ndarray
    intrinsics: Intrinsics
    base_from_optical: np.ndarray  # slightly sheared where it comes from a homography
    table_z_m: float = 0.0
    noise_m: float = 0.001  # of the table's height
    arm: np.ndarray = field(default_factory=lambda: np.empty((0, 7)))  # capsules: two ends and a radius
    has_depth: bool = True  # False: `depth_m` is the bare table's, with the arm drawn in

    @property
    def eye_m(self) -> np.ndarray:
        return self.base_from_optical[:3, 3]

    @property
    def tolerance_m(self) -> float:
        """Heights that differ by less can't be told apart."""
        return max(0.004, 3.5 * self.noise_m)

    @cached_property
    def _optical_from_base(self) -> np.ndarray:
        return np.linalg.inv(self.base_from_optical)

    def copy(self) -> "View":
        """A frame's pixels are borrowed from the bus, and last only for its handler."""
        return replace(self, rgb=self.rgb.copy(), depth_m=self.depth_m.copy())

    def project(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels and depths of points in the base frame. What is behind the camera gets pixel -1."""
        lens, optical_m = self.intrinsics, apply(self._optical_from_base, points_m)
        depth_m = optical_m[:, 2]
        rays = optical_m[:, :2] / np.maximum(depth_m, 1e-3)[:, None]
        if any(lens.distortion):
            k1, k2, p1, p2, k3 = lens.distortion
            squared = (rays**2).sum(axis=1, keepdims=True)
            radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
            # Far outside the image the polynomial turns back, and would bring points into view.
            corners = pixel_rays(lens, *self.depth_m.shape)[(0, 0, -1, -1), (0, -1, 0, -1)]
            bent = rays * (radial + 2 * (rays @ (p2, p1))[:, None]) + squared * (p2, p1)
            rays = np.where(squared > 1.2 * (corners**2).sum(axis=1).max(), rays, bent)
        pixels = rays * (lens.fx_px, lens.fy_px) + (lens.cx_px, lens.cy_px)
        pixels[depth_m < 1e-3] = -1
        return pixels, depth_m

    def arm_gaps_m(self, points_m: np.ndarray) -> np.ndarray:
        gaps_m = np.empty(len(points_m))
        capsule_gaps(np.ascontiguousarray(points_m, float), self.arm, gaps_m)
        return gaps_m

    def look_at(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which points are in plain view, and which are out of the image or hidden. A hole is neither."""
        pixels, expected_m = self.project(points_m)
        last = np.array(self.depth_m.shape[::-1]) - 1
        kept = np.minimum(np.maximum(pixels, 0), last)
        columns, rows = (kept + 0.5).astype(int).T
        measured_m = self.depth_m[rows, columns]
        blocked = (measured_m > 0) & (measured_m < expected_m - 1.5 * self.tolerance_m)
        blocked |= (kept != pixels).any(axis=1) | (self.arm_gaps_m(points_m) < ARM_MARGIN_M)
        return ~blocked & (measured_m > 0), blocked

    def at_height(self, points_m: np.ndarray, z_m: float) -> np.ndarray:
        """The x and y at which the lines of sight to these points cross a level."""
        eye_m = self.eye_m
        share = (eye_m[2] - z_m) / np.maximum(eye_m[2] - points_m[:, 2], 1e-3)
        return eye_m[:2] + (points_m[:, :2] - eye_m[:2]) * share[:, None]
