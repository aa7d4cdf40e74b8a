"""The cheapest strokes that take a pushed thing to its goal: round what is in the way, and within reach."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ..geometry import Point2
from ..space import Block
from .collision import Checker
from .grasps import bearing_from, pivot_m
from .model import ArmModel
from .reach import solve

MAX_STROKE_M = 0.12
STROKE_COST_M = 0.08  # what a stroke's fixed time is worth in distance
COMFORT_M = 0.02  # of room. Less costs more, but forbids nothing: the filters do that.
BEHIND_M = 0.025  # from the thing's outline to the middle of the fingers, as they come down
FINGERS_M = 0.018  # the radius of a disc round them
SWERVE_RAD = 0.3  # beyond the bearings of the start and the goal, past which a camera may lose it
RADII, MAX_BEARINGS, MAX_BLOCKS = 8, 32, 12
_SHARES = np.linspace(0, 1, 6)[:, None, None]


def next_stops_m(model: ArmModel, block: Block, goal_m: Point2, obstacles: Sequence[Block]) -> np.ndarray:
    """Where one stroke could take the block, by Dijkstra's search from the goal. The best is first."""
    start_m = np.array(block.centre_m[:2])
    nodes_m = np.vstack((start_m, goal_m, _waypoints_m(model, start_m, goal_m)))
    lengths_m = np.hypot(*(nodes_m - nodes_m[:, None]).T)
    froms, tos = np.nonzero((lengths_m > 0.004) & (lengths_m <= MAX_STROKE_M))
    froms, tos = froms[tos != 0], tos[tos != 0]
    middle_m = (start_m + goal_m) / 2
    near = sorted(obstacles, key=lambda other: math.dist(other.centre_m[:2], middle_m))[:MAX_BLOCKS]
    lacks = np.maximum(0, 1 - _rooms_m(model, block, near, nodes_m[froms], nodes_m[tos]) / COMFORT_M)
    costs_m = lengths_m[froms, tos] + STROKE_COST_M * (1 + 3 * lacks**2 + 30 * np.maximum(0, lacks - 0.8))
    left_m = dijkstra(csr_array((costs_m, (tos, froms)), shape=lengths_m.shape), indices=1)
    stops = tos[froms == 0]
    totals_m, nearer = costs_m[froms == 0] + left_m[stops], left_m[stops] < left_m[0]
    return nodes_m[stops[nearer][np.argsort(totals_m[nearer], kind="stable")]]


@lru_cache(maxsize=8)
def ring_m(model: ArmModel) -> tuple[float, float]:
    """The least and most distance from the first joint at which the fingers can point at the table."""
    (x_m, y_m), checker, radii_m = pivot_m(model), Checker(model), []
    for radius_m in np.arange(0.04, 1.5, 0.005):
        q = solve(model, (x_m + radius_m, y_m, model.spec.table_z_m + 0.04), (0, 0, -1))
        if q is not None and not checker.breach(q):
            radii_m.append(float(radius_m))
    return (radii_m[0], radii_m[-1]) if radii_m else (0.04, 1.5)


def _waypoints_m(model: ArmModel, start_m: np.ndarray, goal_m: Point2) -> np.ndarray:
    """A polar grid round the arm's foot, and the straight line."""
    low_rad, high_rad = sorted((bearing_from(model, start_m), bearing_from(model, goal_m)))
    inner_m, outer_m = ring_m(model)
    count = min(MAX_BEARINGS, math.ceil((high_rad - low_rad + 2 * SWERVE_RAD) * outer_m / 0.035))
    bearings_rad = np.linspace(low_rad - SWERVE_RAD, high_rad + SWERVE_RAD, count)
    ways = np.column_stack((np.cos(bearings_rad), np.sin(bearings_rad)))
    grid_m = np.linspace(inner_m + 0.02, outer_m - 0.01, RADII)[:, None, None] * ways + pivot_m(model)
    strokes = min(16, math.ceil(math.dist(start_m, goal_m) / MAX_STROKE_M))
    return np.vstack((grid_m.reshape(-1, 2), np.linspace(start_m, goal_m, 2 * strokes + 1)[1:-1]))


def _rooms_m(
    model: ArmModel, block: Block, obstacles: Sequence[Block], froms_m: np.ndarray, tos_m: np.ndarray
) -> np.ndarray:
    """For each stroke, the least room that the block and the fingers have on the way."""
    radius_m, lines_m = math.hypot(*block.size_m[:2]) / 2, tos_m - froms_m
    ways = lines_m / np.hypot(*lines_m.T)[:, None]
    behind_m = froms_m - (radius_m + BEHIND_M) * ways
    things_m, fingers_m = (
        froms_m + _SHARES[1:] * lines_m,
        behind_m + _SHARES * (tos_m - radius_m * ways - behind_m),
    )
    (inner_m, outer_m), workspace = ring_m(model), model.spec.safety.workspace
    out_m = np.hypot(*(fingers_m - pivot_m(model)).T).T
    inside_m = np.minimum(fingers_m - workspace.low_m[:2], workspace.high_m[:2] - fingers_m).min(axis=-1)
    rooms_m = np.minimum(np.minimum(out_m - inner_m - 0.01, outer_m + 0.015 - out_m), inside_m).min(axis=0)
    for other in obstacles:
        cosine, sine = math.cos(other.yaw_rad), math.sin(other.yaw_rad)
        for points_m, size_m in ((things_m, radius_m), (fingers_m, FINGERS_M)):
            local_m = np.abs((points_m - other.centre_m[:2]) @ ((cosine, -sine), (sine, cosine)))
            apart_m = np.hypot(*np.maximum(local_m - np.divide(other.size_m[:2], 2), 0).T).min(axis=1)
            rooms_m = np.minimum(rooms_m, apart_m - size_m)
    return rooms_m
