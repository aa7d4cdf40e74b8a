"""Planning in one go, and an independent measure of the result."""

import math

import numpy as np
from zenrig.core.body import Body
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import FREE
from zenrig.core.nav.layers import costmap_for
from zenrig.core.nav.planning import plan

ROVER = Body(length_m=0.4, width_m=0.32)


def route(grid, start, goal, algorithm="astar", body=ROVER, seed=0):
    costmap = costmap_for(grid, body).copy()
    return finish(plan(costmap, Pose2(*start), goal, algorithm, np.random.default_rng(seed))).points_m


def finish(slices):
    try:
        while True:
            next(slices)
    except StopIteration as finished:
        return finished.value


def length_m(points):
    return np.hypot(*np.diff(points, axis=0).T).sum()


def least_gap_m(grid, points, body=ROVER):
    """By brute force: from the body, facing along the path, to the corners of every wall cell."""
    walls = np.argwhere(grid.cells != FREE)
    corners = np.vstack([grid.centres(walls + np.array((a, b))) for a in (-0.5, 0.5) for b in (-0.5, 0.5)])
    gaps = []
    for point, (dx, dy) in zip(points, np.gradient(points, axis=0), strict=True):
        local = np.abs(Pose2(*point, math.atan2(dy, dx)).inverse().apply(corners))
        gaps.append(np.hypot(*np.maximum(local - (body.length_m / 2, body.width_m / 2), 0).T).min())
    return min(gaps)
