"""Predictive sampling: try changes to the best plan so far, and keep each one that costs less."""

import math

import numpy as np

from .body import RADIUS
from .jit import Field, Matrix, OutMatrix, Vector, helper, kernel, routine
from .point_bins import sort_into_bins
from .rollout import (
    COST,
    OFFSET,
    PERSONAL_M,
    PROGRESS_M,
    REACH,
    REVERSE,
    SPACING_M,
    SPEED,
    STEP_S,
    THREAT,
    TOP,
    TROUBLE,
    WORK,
    roll_out,
    steer,
)
from .track import point_at

DRAWS = 6  # uniform numbers per sample
CALM = 0.01  # with less trouble than this, plain pursuit is good enough
SAMPLES_PER_TROUBLE, MIN_SAMPLES = 200.0, 8
MAX_WORK = 420_000  # points looked at, and the like: about a millisecond
GAIN = 0.002  # what a change must win, or the command would wander among plans that are as good
SWERVE_M, DODGE_M = 0.5, 1.6  # the largest offsets, among things that stand and things that move
# The first plans tried, as a share of the top speed and an offset: plain pursuit, the last plan's place,
# standing still, and a swerve to each side, which chance alone may miss for something dead ahead.
OPENINGS = np.array(((1.0, 0.0), (1.0, 0.0), (0.0, 0.0), (1.0, 0.9 * SWERVE_M), (1.0, -0.9 * SWERVE_M)))
MIN_REACH, MAX_REACH = 0.5, 1.8
TANGENT_M = 0.08
ON_A_MOVER_M = 0.12
TURNS = np.array(
    ((0.0, 1.0), (0.8, 0.07), (-0.8, 0.07), (math.pi, 0.03))
)  # that a mover may take, and how likely


@helper
def _path_ahead(points_m: Matrix, along_m: Vector, from_m: float, to_m: float, frame: Vector) -> np.ndarray:
    """Evenly spaced rows as `roll_out` takes them. `frame` is the base's x, y, cosine and sine."""
    path = np.empty((math.ceil((to_m - from_m) / SPACING_M) + 1, 5))
    for i in range(len(path)):
        at_m = min(from_m + i * SPACING_M, to_m)
        x_m, y_m = point_at(points_m, along_m, at_m)
        x0_m, y0_m = point_at(points_m, along_m, max(at_m - TANGENT_M, from_m - 1e-3))
        x1_m, y1_m = point_at(points_m, along_m, min(at_m + TANGENT_M, to_m))
        length_m = max(math.sqrt((x1_m - x0_m) ** 2 + (y1_m - y0_m) ** 2), 1e-9)
        path[i, 0], path[i, 1] = _turned(frame, x_m - frame[0], y_m - frame[1])
        path[i, 2], path[i, 3] = _turned(frame, (x1_m - x0_m) / length_m, (y1_m - y0_m) / length_m)
        path[i, 4] = at_m - from_m
    return path


@routine
def _turned(frame: Vector, x: float, y: float) -> tuple[float, float]:
    return frame[2] * x + frame[3] * y, frame[2] * y - frame[3] * x


@helper
def _futures(movers: Matrix, frame: Vector, radius_m: float, top_mps: float, horizon_s: float) -> np.ndarray:
    """Each way that a mover may go which the robot could meet, in the base frame, with its likelihood."""
    futures, count = np.empty((len(movers) * len(TURNS), 6)), 0
    for i in range(len(movers)):
        x_m, y_m = _turned(frame, movers[i, 0] - frame[0], movers[i, 1] - frame[1])
        x_mps, y_mps = _turned(frame, movers[i, 2], movers[i, 3])
        for turn in range(len(TURNS)):
            cos, sin, future = math.cos(TURNS[turn, 0]), math.sin(TURNS[turn, 0]), futures[count]
            future[0], future[1], future[4], future[5] = x_m, y_m, movers[i, 4], TURNS[turn, 1]
            future[2], future[3] = cos * x_mps - sin * y_mps, sin * x_mps + cos * y_mps
            can_meet = False
            for time_s in (0.0, horizon_s / 3, horizon_s):
                reach_m = radius_m + future[4] + PERSONAL_M + top_mps * time_s
                can_meet |= (x_m + future[2] * time_s) ** 2 + (y_m + future[3] * time_s) ** 2 < reach_m**2
            count += can_meet
    return futures[:count]


@helper
def _standing(points: Matrix, movers: Matrix) -> np.ndarray:
    """The points that lie on no mover."""
    kept, count = np.empty((len(points), 2)), 0
    for i in range(len(points)):
        kept[count, 0], kept[count, 1], standing = points[i, 0], points[i, 1], True
        for mover in range(len(movers)):
            apart_m2 = (points[i, 0] - movers[mover, 0]) ** 2 + (points[i, 1] - movers[mover, 1]) ** 2
            standing &= apart_m2 > (movers[mover, 4] + ON_A_MOVER_M) ** 2
        count += standing
    return kept[:count]


@routine
def _vary(plan: Matrix, draw: Vector, model: Vector, dodging: bool, out: OutMatrix) -> None:
    """Either a fresh plan of one swerve and one change of speed, or the old one with a smooth bump."""
    kind, steps, top_mps = draw[0], len(plan), model[TOP]
    least_mps, most_m = (-model[REVERSE], DODGE_M) if dodging else (0.0, SWERVE_M)
    size, other = 2 * draw[1] - 1, 2 * draw[2] - 1
    for step in range(steps):
        speed_mps, offset_m, reach = plan[step, SPEED], plan[step, OFFSET], plan[step, REACH]
        bump = max(1 - abs(step - draw[3] ** 2 * steps) / (2 + draw[4] * steps / 2), 0.0)
        if kind < (0.4 if dodging else 0.15):
            speed_mps = top_mps if step > draw[3] * steps else top_mps * (0.2 + 1.3 * other)
            offset_m = (
                0.0 if step > (0.2 + draw[4]) * steps else most_m * size * (1 if dodging else abs(size))
            )
            reach = MIN_REACH + draw[5] ** 2 * (MAX_REACH - MIN_REACH)
        elif kind < 0.65:
            offset_m += bump * most_m / 2 * size**3
        elif kind < 0.8:
            speed_mps += bump * top_mps * size
        elif kind < 0.88:
            reach += bump * size / 2
        elif kind < 0.94:
            speed_mps, offset_m = (
                speed_mps + bump * top_mps * other / 2,
                offset_m + bump * most_m / 2 * size**3,
            )
        else:  # back towards plain pursuit
            speed_mps, offset_m = speed_mps + bump * (top_mps - speed_mps), offset_m * (1 - bump * draw[5])
        out[step, SPEED] = min(max(speed_mps, least_mps), top_mps)
        out[step, OFFSET] = min(max(offset_m, -most_m), most_m)
        out[step, REACH] = min(max(reach, MIN_REACH), MAX_REACH)


@routine
def _copy(source: Matrix, out: OutMatrix) -> None:
    for step in range(len(out)):
        for column in range(3):
            out[step, column] = source[step, column]


@kernel
def improve_plan(
    plan: OutMatrix,
    draws: Matrix,
    model: Vector,
    shape: Vector,
    state: Vector,
    points_m: Matrix,
    along_m: Vector,
    obstacles: Matrix,
    movers: Matrix,
    floor: Field,
) -> tuple[float, float, float, bool]:
    """Better the plan in place. Gives its command, its progress, and whether movers matter.

    `state` is the base's x, y, cosine and sine in the map frame; the same in the floor's cells; its twist,
    the last command and that one's age; and from where to where the path counts. Obstacles lie in the base
    frame, and the path and movers in the map frame.
    """
    frame, (linear, angular, sent_mps, sent_rps, elapsed_s, from_m, to_m) = state[:4], state[8:15]
    near = _futures(movers, frame, shape[RADIUS], model[TOP], len(plan) * STEP_S)
    binned, starts = sort_into_bins(_standing(obstacles, near), shape)
    path = _path_ahead(
        points_m, along_m, from_m, min(to_m, from_m + model[TOP] * len(plan) * STEP_S + 6), frame
    )
    scene, trial = (binned, starts, path, near, floor, state[4:8]), np.empty(plan.shape)

    last = plan.copy()

    best, dodging, samples, work, tried = (math.inf, 0.0, 0.0, 0.0, 0), False, 0, 0, 0
    while tried < 3 + samples and work < MAX_WORK:
        if tried == 1:
            _copy(last, trial)
        elif tried < len(OPENINGS):
            for step in range(len(plan)):
                trial[step, SPEED], trial[step, REACH] = OPENINGS[tried, 0] * model[TOP], 1.0
                trial[step, OFFSET] = OPENINGS[tried, 1]
        else:
            _vary(plan, draws[tried - 3], model, dodging, trial)
        result = roll_out(trial, scene, model, shape, linear, angular, best[COST] if tried > 2 else math.inf)
        if result[COST] < best[COST] - GAIN:
            best = result
            _copy(trial, plan)
        if tried < 2:
            dodging |= result[THREAT] > CALM
        if tried == 0 and result[TROUBLE] > CALM:
            samples = min(MIN_SAMPLES + int(min(SAMPLES_PER_TROUBLE * result[TROUBLE], 1e6)), len(draws))
        work, tried = work + result[WORK], tried + 1

    at_m = min(-path[0, 0] * path[0, 2] - path[0, 1] * path[0, 3], path[-1, 4])
    here = (0.0, 0.0, 1.0, 0.0)
    linear, angular = steer(plan[0], path, model, here, at_m, abs(linear), sent_mps, sent_rps, elapsed_s)
    return linear, angular, best[PROGRESS_M], dodging
