"""The points of a view that belong to things on its table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.dbscan import dbscan
from ..kernels.foreground import keep_foreground
from .view import ARM_MARGIN_M, View, pixel_rays

MAX_POINTS = 30_000  # a fuller frame is taken at every second pixel, then every fourth
MAX_CLUSTERS = 64
MIN_SIDE_M = 0.006
MAX_HEIGHT_M = 0.5
FINEST_M = 0.0006


@dataclass(frozen=True, eq=False)
class Cloud:
    points_m: np.ndarray
    pixels: np.ndarray  # each point's index in the flattened image
    tones: np.ndarray
    spacing_m: float  # between neighbours on the table
    table_rgb: np.ndarray

    @property
    def least(self) -> int:
        """The points of the smallest object."""
        return max(12, int((MIN_SIDE_M / self.spacing_m) ** 2))

    def clusters(self, members: np.ndarray) -> list[np.ndarray]:
        """DBSCAN's, largest first."""
        labels = dbscan(self.points_m.take(members, axis=0), max(0.006, 3.5 * self.spacing_m), 5) + 1
        sizes = np.bincount(labels, minlength=1)
        sizes[0] = 0
        largest = np.argsort(-sizes, kind="stable")[:MAX_CLUSTERS]
        return [members[labels == label] for label in largest if sizes[label] >= self.least]


def foreground(view: View, area_m: Sequence[Sequence[float]]) -> Cloud:
    """Without the table and the arm, and within an area's low and high x and y."""
    rgb, depth_m = np.ascontiguousarray(view.rgb), np.ascontiguousarray(view.depth_m, np.float32)
    table_m, lens = view.table_z_m, view.intrinsics
    bounds_m = np.column_stack((area_m, (table_m - 2 * view.tolerance_m, table_m + MAX_HEIGHT_M)))
    rays, pose = pixel_rays(lens, *depth_m.shape), np.ascontiguousarray(view.base_from_optical)
    step = 1 + max(depth_m.shape) // 24
    reach_m = depth_m[::step, ::step].astype(float)
    with np.errstate(invalid="ignore"):
        heights_m = reach_m * (rays[::step, ::step] @ pose[2, :2] + pose[2, 2]) + pose[2, 3] - table_m
    bare = (reach_m > 0) & (np.abs(heights_m) < view.tolerance_m)
    colour, range_m = np.ones(3), 0.5
    if count := int(bare.sum()):
        colour += np.sort(rgb[::step, ::step][bare], axis=0)[count // 2]
        range_m = min(float(np.sort(reach_m[bare])[count // 2]), 3.0)
    pixel_m = min(max(range_m / min(lens.fx_px, lens.fy_px), 1e-5), 0.02)
    arm = view.arm + np.array((0, 0, 0, 0, 0, 0, ARM_MARGIN_M)) if view.has_depth else view.arm[:0]
    scene = rgb, depth_m, rays, pose, bounds_m, arm, colour / colour.sum(), table_m + view.tolerance_m
    points_m, traits = np.empty((MAX_POINTS, 3)), np.empty((2, MAX_POINTS), np.int64)
    stride = 2 ** max(0, math.ceil(math.log2(FINEST_M / pixel_m)))
    while (count := keep_foreground(*scene, stride, stride << view.has_depth, points_m, traits)) < 0:
        stride *= 2
    return Cloud(points_m[:count], traits[0, :count], traits[1, :count], stride * pixel_m, colour)
