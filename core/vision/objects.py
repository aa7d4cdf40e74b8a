"""From a view to the objects on its table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..kernels.dbscan import dbscan
from ..kernels.foreground import PIXEL, TEXTURED, TONE, keep_foreground
from .boxes import Sighting, fit_box, rested
from .colours import colour_name, tone_groups
from .detector import Detection
from .view import ARM_MARGIN_M, View, pixel_rays
from .webcam import fit_silhouette

MAX_POINTS = 30_000  # a fuller frame is taken at every second pixel, then every fourth
MAX_FITTED_POINTS = 2000
MAX_OBJECTS = 64
MIN_SIDE_M = 0.006
MAX_SIDE_M = 0.8
MAX_HEIGHT_M = 0.5
MAX_TEXTURE = 0.25  # the share of pixels at a step in colour, above which colours don't part objects
BY_ARM_M = 0.025
ANYWHERE_M = ((-3.0, -3.0), (3.0, 3.0))

_EDGE = np.linspace(-0.8, 0.8, 6)
_OUTLINE = np.array([pair for side in (-1, 1) for at in _EDGE for pair in ((side, at), (at, side))])


@dataclass(frozen=True, eq=False)
class _Cloud:
    points_m: np.ndarray
    traits: np.ndarray
    spacing_m: float  # between neighbours on the table

    @property
    def least(self) -> int:
        """The points of the smallest object."""
        return max(12, int((MIN_SIDE_M / self.spacing_m) ** 2))

    def clusters(self, members: np.ndarray) -> list[np.ndarray]:
        """DBSCAN's, largest first."""
        labels = dbscan(self.points_m.take(members, axis=0), max(0.005, 3.2 * self.spacing_m), 5) + 1
        sizes = np.bincount(labels, minlength=1)
        sizes[0] = 0
        largest = np.argsort(-sizes, kind="stable")[:MAX_OBJECTS]
        return [members[labels == label] for label in largest if sizes[label] >= self.least]


def find_objects(
    view: View,
    area_m: Sequence[Sequence[float]] = ANYWHERE_M,
    detections: Sequence[Detection] = (),
    height_m: float | None = None,
) -> list[Sighting]:
    """The objects within an area's low and high x and y, lowest first.

    A detection claims and names the object in its box. `height_m` is assumed where there is no depth.
    """
    cloud = _foreground(view, area_m)
    free, found = np.ones(len(cloud.points_m), bool), []
    for detection in sorted(detections, key=lambda detection: detection.area_px):
        members = _claim(cloud, view, detection, free)
        if members is not None and (sighting := _describe(cloud, members, view, height_m)):
            found.append(replace(sighting, named=detection.label, confidence=detection.confidence))
    for cluster in cloud.clusters(np.flatnonzero(free)):
        parts = (_describe(cloud, part, view, height_m) for part in _parts(cloud, cluster))
        found += filter(None, parts)
    found = sorted(found[:MAX_OBJECTS], key=lambda sighting: sighting.top_m)
    for index, sighting in enumerate(found):
        found[index] = rested(_completed(sighting, found[index + 1 :]), found[:index], view.table_z_m)
    return found


def _foreground(view: View, area_m: Sequence[Sequence[float]]) -> _Cloud:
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
    points_m, traits = np.empty((MAX_POINTS, 3)), np.empty((MAX_POINTS, 3), np.int32)
    stride = 2 ** max(0, math.ceil(math.log2(0.0006 / pixel_m)))
    while (count := keep_foreground(*scene, stride, stride << view.has_depth, points_m, traits)) < 0:
        stride *= 2
    return _Cloud(points_m[:count], traits[:count], stride * pixel_m)


def _claim(cloud: _Cloud, view: View, detection: Detection, free: np.ndarray) -> np.ndarray | None:
    """The largest cluster of free points in the detection's box. They are then no longer free."""
    rows, columns = np.divmod(cloud.traits[:, PIXEL], view.rgb.shape[1])
    left, top, right, bottom = detection.box_px
    inside = free & (columns >= left - 2) & (columns <= right + 2) & (rows >= top - 2) & (rows <= bottom + 2)
    if not (clusters := cloud.clusters(np.flatnonzero(inside))):
        return None
    free[clusters[0]] = False
    return clusters[0]


def _parts(cloud: _Cloud, cluster: np.ndarray) -> Iterator[np.ndarray]:
    """Plain objects that touch are parted by colour. A printed one stays whole."""
    traits = cloud.traits.take(cluster, axis=0)
    groups = tone_groups(traits[:, TONE], cloud.least)
    present = np.flatnonzero(np.bincount(groups + 1, minlength=1)[1:])
    if not len(present) or traits[:, TEXTURED].mean() > MAX_TEXTURE:
        yield cluster
    elif len(present) == 1:
        yield cluster[groups >= 0]
    else:
        for group in present:
            yield from cloud.clusters(cluster[groups == group])


def _describe(cloud: _Cloud, members: np.ndarray, view: View, height_m: float | None) -> Sighting | None:
    if len(members) > MAX_FITTED_POINTS:  # an irrational step can't fall in with the image's rows
        members = members[(np.arange(MAX_FITTED_POINTS) * 0.6180339887 % 1 * len(members)).astype(int)]
    points_m = cloud.points_m.take(members, axis=0)
    box = fit_box(points_m, view) if view.has_depth else fit_silhouette(points_m, view, height_m)
    if not MIN_SIDE_M < max(box.length_m, box.width_m) < MAX_SIDE_M:
        return None
    outline_m = box.top_points_m(_OUTLINE, 0.001 + 2 * cloud.spacing_m)
    return replace(
        box,
        colour=colour_name(view.rgb.reshape(-1, 3).take(cloud.traits[members, PIXEL], axis=0)),
        whole=not view.look_at(outline_m)[1].any(),
        by_arm=bool((view.arm_gaps_m(points_m[:: 1 + len(points_m) // 50]) < BY_ARM_M).mean() > 0.7),
    )


def _completed(lower: Sighting, higher: Sequence[Sighting]) -> Sighting:
    """Of a stack's lower cube only the sides show. Its footprint is taken to be that of the one on it."""
    if lower.whole or lower.shape in ("mat", "tray") or lower.named:
        return lower
    for upper in higher:
        sliver = lower.shape != "box" or lower.area_m2 < 0.6 * upper.area_m2
        fits = max(lower.length_m, lower.width_m) < 1.2 * math.hypot(upper.length_m, upper.width_m)
        plain = upper.shape in ("box", "cylinder") and upper.top_m > lower.top_m + 0.01
        if sliver and fits and plain and upper.covers(lower, 0.004):
            return replace(upper, top_m=lower.top_m, colour=lower.colour, named="", whole=False)
    return lower
