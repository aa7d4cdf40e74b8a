"""Setpoints for checked paths, a tick apart, within the arm's limits of speed, acceleration and jerk.

Each straight piece is timed from rest to rest. The next then starts before it ends, and the two motions
add up, which rounds the corner. An overlap is kept only if the rounded corner is free and within the limits.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from ruckig import InputParameter, Ruckig, Trajectory  # pyright: ignore[reportAttributeAccessIssue]
from scipy.interpolate import CubicSpline

from ..messages.arm import TICK_S
from .planning import Leg
from .spec import ArmSpec

_LINE_OVERLAP = 0.3  # of a straight leg's time: it covers about a tenth of its length
_FINGER_LAG_S = 0.06
_BRAKING = 1.5  # a smooth step's steepest slope


class Timed(NamedTuple):
    q: np.ndarray  # a row per tick, from the start
    legs: np.ndarray  # the index of each row's leg


def timed(spec: ArmSpec, legs: Sequence[Leg]) -> Timed:
    q, owners, free = legs[0].path[:1], np.zeros(1, int), 0
    for index, leg in enumerate(legs):
        for path in _pieces(leg):
            piece = along(spec, path, leg.step.speed)
            share = _LINE_OVERLAP if leg.step.straight else 0.5
            most = int(share * (len(piece) - 1))
            ticks, joined = _joined(spec, q, piece, min(free, most), (legs[owners[-1]], leg))
            q, free = np.vstack([q[: len(q) - ticks - 1], joined]), most
            owners = np.concatenate([owners, np.full(len(q) - len(owners), index)])
        if missing := max(math.ceil(_fingers_s(spec, leg) / TICK_S) - int((owners == index).sum()), 0):
            q, free = np.vstack([q, np.tile(q[-1], (missing, 1))]), 0
            owners = np.concatenate([owners, np.full(missing, index)])
    return Timed(q, owners)


def along(spec: ArmSpec, path: np.ndarray, speed: float) -> np.ndarray:
    """From rest to rest along a smooth path, with `speed` as a share of the limits."""
    lengths = np.linalg.norm(steps := np.diff(path, axis=0), axis=1)
    if (total := lengths.sum()) < 1e-9:
        return path[:1]
    distances = np.concatenate([[0], lengths.cumsum()])
    scale = speed / (np.abs(steps).max(axis=1) / np.maximum(lengths, 1e-12)).max()
    wanted, profile = InputParameter(1), Trajectory(1)
    wanted.target_position, wanted.max_velocity = [total], [scale * spec.max_speed_rps]
    wanted.max_acceleration, wanted.max_jerk = [scale * spec.max_accel_rps2], [scale * spec.max_jerk_rps3]
    Ruckig(1).calculate(wanted, profile)
    ticks = math.ceil(profile.duration / TICK_S)
    while True:
        gone = [profile.at_time(profile.duration * tick / ticks)[0][0] for tick in range(ticks)]
        q = np.vstack([_between(path, distances, np.array(gone)), path[-1]])
        if len(path) == 2 or (excess := _excess(spec, np.vstack([q[0], q, q[-1]]))) <= 1:
            return q
        ticks = math.ceil(
            ticks * min(excess * 1.02, 2)
        )  # a bend in the path adds to the profile's own demands


def braking(spec: ArmSpec, q: np.ndarray, row: int) -> np.ndarray:
    """The rows, in fractions, at which to go on from `row` so as to stop smoothly on the same path."""
    speed_rps = np.abs(np.diff(q[row : row + 8], axis=0)).max(initial=0) / TICK_S
    by_jerk_s = math.sqrt(6 * speed_rps / spec.max_jerk_rps3)
    ticks = math.ceil(max(_BRAKING * speed_rps / spec.max_accel_rps2, by_jerk_s) / TICK_S) + 1
    return np.minimum(row + np.cumsum(1 - smooth_step(ticks + 1)[1:]), len(q) - 1)


def smooth_step(count: int) -> np.ndarray:
    shares = np.linspace(0, 1, count)
    return shares * shares * (3 - 2 * shares)


def _between(rows: np.ndarray, marks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if len(rows) == 2:
        return rows[0] + np.outer(wanted / marks[1], rows[1] - rows[0])
    # A spline, since the kinks between straight pieces would be jerks.
    distinct = np.concatenate([[True], np.diff(marks) > 1e-12])
    return CubicSpline(marks[distinct], rows[distinct])(wanted)


def _pieces(leg: Leg) -> Iterator[np.ndarray]:
    if leg.step.straight:
        yield leg.path
    else:
        yield from (leg.path[first : first + 2] for first in range(len(leg.path) - 1))


def _fingers_s(spec: ArmSpec, leg: Leg) -> float:
    return leg.finger_travel_m and leg.finger_travel_m / spec.gripper.speed_mps + _FINGER_LAG_S


def _joined(
    spec: ArmSpec, q: np.ndarray, piece: np.ndarray, ticks: int, legs: tuple[Leg, Leg]
) -> tuple[int, np.ndarray]:
    """The overlap, and `piece` with the last that many ticks of q added in."""
    while ticks > 2:
        joined = piece.copy()
        joined[: ticks + 1] += q[-ticks - 1 :] - q[-1]
        corner = joined[: ticks + 1]
        gentle = _excess(spec, np.vstack([q[-ticks - 4 : -ticks - 1], joined[: ticks + 4]])) <= 1
        if gentle and not any(
            leg.checker.breach(corner[0]) or leg.checker.breach_along(corner) for leg in legs
        ):
            return ticks, joined
        ticks = ticks * 3 // 4
    return 0, piece


def _excess(spec: ArmSpec, q: np.ndarray) -> float:
    """How many times longer the rows should take to keep within the limits."""
    excess = 0.0
    for order, limit in enumerate((spec.max_speed_rps, spec.max_accel_rps2, spec.max_jerk_rps3), 1):
        q = (q[1:] - q[:-1]) / TICK_S
        excess = max(excess, (np.abs(q).max(initial=0) / limit) ** (1 / order))
    return excess - 1e-6
