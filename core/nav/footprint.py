"""Fitting the body's whole outline along a path. Poses are rows of (x, y, yaw) in cells, 0.05 m apart."""

import math
from collections.abc import Generator
from functools import lru_cache

import numpy as np

from ..body import Body
from ..kernels.pose_lattice import NODE, PARENT, search_poses
from ..kernels.routes import body_gaps
from .costmap import Costmap
from .polyline import headings, resample
from .shapes import fill

STEP_M = 0.05
COMFORT_M = 0.025  # a route with less than this to spare is taken only if there is no other
AMPLE_M = 0.08  # with this much to spare, more is of no use to the body
OUTLINE_STEP_M, INSIDE_STEP_M = 0.04, 0.08
MAX_NODES = 30_000
GREEDS = (1.5, 7.0)  # the thorough search can spend all its nodes on the open floor before a tight gap
MAX_STRETCHES = 8  # that are searched, in one route

_AXLE = np.zeros((1, 2))


def stands_at(costmap: Costmap, point: np.ndarray, yaw_rad: float) -> bool:
    """Whether the body keeps its margin at a pose. No motion leads there, so its inside is checked too."""
    gap_m, cover = np.empty(1), _cover(costmap.body, costmap.grid.resolution_m)
    body_gaps(costmap.room_m, np.array([(*point, yaw_rad)]), cover, costmap.turn_m, costmap.turn_m, gap_m)
    return gap_m[0] >= costmap.margin_m - 1e-3


def gaps_at(costmap: Costmap, poses: np.ndarray) -> np.ndarray:
    """From the outline to the nearest obstacle, in metres, up to an ample gap."""
    gaps_m, enough_m = np.empty(len(poses)), costmap.margin_m + AMPLE_M
    outline = _outline(costmap.body, costmap.grid.resolution_m)
    body_gaps(costmap.room_m, poses, outline, costmap.body.turning_radius_m, enough_m, gaps_m)
    return gaps_m


def gaps_along(costmap: Costmap, poses: np.ndarray) -> np.ndarray:
    """The same along a route. Near its ends the body need not face along it, so only its width counts."""
    gaps_m, ends = gaps_at(costmap, poses), _end_poses(costmap)
    enough_m = costmap.fit_m + AMPLE_M
    for part in (np.s_[:ends], np.s_[-ends:]):
        body_gaps(costmap.room_m, poses[part], _AXLE, 0.0, enough_m, gaps_m[part])
        gaps_m[part] -= costmap.body.half_span_m
    return gaps_m


def fit_body(
    costmap: Costmap, points: np.ndarray
) -> Generator[None, None, tuple[np.ndarray, float, np.ndarray]]:
    """Poses along a path, their least gap away from its ends, and where that is.

    Each stretch that is too tight for a body that simply faces along it is replaced by a search over poses.
    """
    poses, ends = np.column_stack((points, headings(points, 3))), _end_poses(costmap)
    gaps_m = gaps_at(costmap, poses)
    is_tight = gaps_m < costmap.margin_m + COMFORT_M
    for side in (is_tight[:ends], is_tight[::-1][:ends]):  # a tight end is left to the controller
        side &= ~np.logical_and.accumulate(side)
    tight = np.flatnonzero(is_tight)
    stretches = np.split(tight, np.flatnonzero(np.diff(tight) > 2 * ends + 1) + 1) if len(tight) else []
    stretches = sorted(stretches, key=lambda stretch: gaps_m[stretch].min())[:MAX_STRETCHES]
    for stretch in sorted(stretches, key=lambda stretch: -stretch[0]):
        first, last = max(stretch[0] - ends, 0), min(stretch[-1] + ends, len(poses) - 1)
        while last > stretch[-1] and gaps_m[last] < costmap.margin_m:
            last -= 1
        found = _search(costmap, poses[first : last + 1]) if last > stretch[-1] else None
        if found is not None and (new_m := gaps_at(costmap, found))[1:].min() > gaps_m[stretch].min():
            poses = np.vstack((poses[:first], found[:-1], poses[last:]))
            gaps_m = np.concatenate((gaps_m[:first], new_m[:-1], gaps_m[last:]))
        yield
    gaps_m[:ends] = gaps_m[-ends:] = math.inf
    return poses, float(gaps_m.min()), poses[gaps_m.argmin(), :2]


def _search(costmap: Costmap, guide: np.ndarray) -> np.ndarray | None:
    nodes, step = np.zeros((MAX_NODES, NODE)), STEP_M / costmap.grid.resolution_m
    limits_m = costmap.margin_m - 0.005, costmap.margin_m + AMPLE_M
    outline = _outline(costmap.body, costmap.grid.resolution_m)
    arrivals = (search_poses(costmap.room_m, outline, guide, step, *limits_m, each, nodes) for each in GREEDS)
    trail = [next((node for node in arrivals if node >= 0), -1)]
    while trail[-1] > 0:
        trail.append(int(nodes[trail[-1], PARENT]))
    return np.ascontiguousarray(nodes[trail[::-1], :3]) if len(trail) > 1 else None


@lru_cache(maxsize=8)
def _outline(body: Body, cell_m: float) -> np.ndarray:
    """Points round the body, in cells."""
    sides = zip(np.roll(body.corners_m, 1, 0), body.corners_m, strict=True)
    return np.vstack([resample(np.array(side), OUTLINE_STEP_M)[1:] for side in sides]) / cell_m


@lru_cache(maxsize=8)
def _cover(body: Body, cell_m: float) -> np.ndarray:
    """Those, and points all over it."""
    half = math.ceil(body.turning_radius_m / INSIDE_STEP_M)
    inside = np.zeros((2 * half, 2 * half), bool)
    fill(inside, body.corners_m / INSIDE_STEP_M + half, True)
    points_m = (np.argwhere(inside)[:, ::-1] + 0.5 - half) * INSIDE_STEP_M
    return np.vstack((_outline(body, cell_m), points_m / cell_m))


def _end_poses(costmap: Costmap) -> int:
    return math.ceil(2 * costmap.turn_m / STEP_M)
