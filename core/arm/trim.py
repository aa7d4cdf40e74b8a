"""The offset between where the arm is sent and where it should be, which takes out sag and backlash."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

import numpy as np

from ..messages.arm import Step
from .collision import Checker
from .model import ArmModel
from .planning import Leg
from .timing import smooth_step, timed

GOOD_M = 0.0007
MOST_RAD = 0.06  # any more is no sag: something is in the way
ROUGH_M = 0.0015  # before a line down to the table
_SHIFT_TICKS = 4
_FADE_TICKS = 20


def runs(legs: Sequence[Leg]) -> Iterator[tuple[Sequence[Leg], float]]:
    """Legs that flow into each other, and how near the stop at their end is trimmed.

    The arm also stops before an exact line to the table, which sag would otherwise drag the fingers along.
    """
    first = 0
    for last, (leg, after) in enumerate(zip_longest(legs, legs[1:]), 1):
        descends = after and after.step.straight and after.step.contact and _is_exact(after)
        within_m = GOOD_M if _is_exact(leg) else ROUGH_M if descends and not leg.step.straight else math.inf
        if within_m < math.inf or len(leg.path) == 1 or after is None:
            yield legs[first:last], within_m
            first = last


def _is_exact(leg: Leg) -> bool:
    return leg.step.precise or (leg.step.grip and len(leg.path) > 1)


def miss_m(model: ArmModel, goal: np.ndarray, measured: Sequence[float]) -> float:
    """Of the tool, or of a point a finger's length along any of its axes."""
    wanted, reached = model.chain.fk(np.array([goal, measured]))
    error = (wanted - reached)[:3] * (*(model.spec.gripper.finger_length_m,) * 3, 1)
    return float(np.linalg.norm(error, axis=0).max())


def nudge(
    model: ArmModel, leg: Leg, width_m: float, offset: np.ndarray, measured: Sequence[float]
) -> np.ndarray | None:
    """Setpoints that take out the measured error at the end of a leg, or as much as the gate allows."""
    goal = leg.path[-1]
    change = np.clip(offset + goal - measured, -MOST_RAD, MOST_RAD) - offset
    for share in (1.0, 0.5, 0.25):
        q = goal + offset + np.outer(smooth_step(_SHIFT_TICKS + 1), share * change)
        if _passes(model, q, [leg.step] * len(q), width_m):
            return q
    return None


def trimmed(
    model: ArmModel, legs: Sequence[Leg], width_m: float, offset: np.ndarray
) -> tuple[np.ndarray, list[Step]]:
    """The legs' setpoints, from an arm that has `offset`. It is kept along precise lines, and else fades."""
    q, owners = timed(model.spec, legs)
    steps = [legs[owner].step for owner in owners]
    if not offset.any():
        return q, steps
    lines = _is_exact(legs[-1]) and all(leg.step.straight for leg in legs)
    if (lines or not np.ptp(q, axis=0).any()) and _passes(model, q + offset, steps, width_m):
        return q + offset, steps
    fading, ticks = q.copy(), min(len(q), _FADE_TICKS)
    fading[:ticks] += np.outer(1 - smooth_step(ticks), offset)
    if ticks > _SHIFT_TICKS and _passes(model, fading, steps, width_m):
        return fading, steps
    back = q[0] + np.outer(1 - smooth_step(_SHIFT_TICKS + 1), offset)
    return np.vstack([back, q]), [steps[0]] * len(back) + steps


def _passes(model: ArmModel, q: np.ndarray, steps: Sequence[Step], width_m: float) -> bool:
    """Whether the gate will."""
    first = 0
    for step, rows in groupby(steps):
        last, to_m = first + len(list(rows)), width_m if step.width_m is None else step.width_m
        checker = Checker(model, (), max(width_m, to_m), step.held, step.contact, pad_m=0.0003)
        if checker.breach_along(q[max(first - 1, 0) : last]):
            return False
        first, width_m = last, to_m
    return True
