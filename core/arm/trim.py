"""The offset between where the arm is sent and where it should be, which takes out sag and backlash."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..messages.arm import TICK_S, Step
from .collision import Checker
from .model import ArmModel
from .planning import Leg
from .timing import smooth_step, timed

GOOD_M = 0.0007
MOST_RAD = 0.06  # any more is no sag: something is in the way
ROUGH_M = 0.0015  # before a line down to the table
_SHIFT_TICKS = 4
_FADE_TICKS = 20
_CROSSING_TICKS = 3
_STRAIN_RAD = 0.001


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
    most = MOST_RAD * np.array(model.radians)
    change = np.clip(offset + goal - measured, -most, most) - offset
    for share in (1.0, 0.5, 0.25):
        q = goal + offset + np.outer(smooth_step(_SHIFT_TICKS + 1), share * change)
        if _passes(model, q, [leg.step] * len(q), width_m):
            return q
    return None


def is_removable(model: ArmModel, step: Step, width_m: float, setpoint: np.ndarray, goal: np.ndarray) -> bool:
    """Near the table and without `contact`, the gate lets the fingers sink no further."""
    return bool(step.contact) or _passes(model, np.array([setpoint, goal]), [step] * 2, width_m)


def trimmed(
    model: ArmModel, legs: Sequence[Leg], width_m: float, offset: np.ndarray
) -> tuple[np.ndarray, list[Step]]:
    """The legs' setpoints, from an arm that has `offset`. It lasts along the first lines, then fades."""
    q, owners = timed(model.spec, legs)
    steps = [legs[owner].step for owner in owners]
    if not offset.any():
        return q, steps
    lines = next((i for i, leg in enumerate(legs) if not leg.step.straight and len(leg.path) > 1), len(legs))
    for kept in dict.fromkeys((int((owners < lines).sum()), 0)):
        fade = np.concatenate([np.ones(kept), 1 - smooth_step(min(len(q) - kept, _FADE_TICKS))])
        if kept == len(q) or len(q) - kept > _SHIFT_TICKS:
            shifted = q.copy()
            shifted[: len(fade)] += fade[:, None] * _offsets(model, q[: len(fade)], offset)
            if _passes(model, shifted, steps, width_m):
                return shifted, steps
    back = q[0] + np.outer(1 - smooth_step(_SHIFT_TICKS + 1), offset)
    return np.vstack([back, q]), [steps[0]] * len(back) + steps


def _offsets(model: ArmModel, q: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """`offset` for each row: a joint that is driven against its sag crosses to its gears' other flank."""
    spec, radians = model.spec, np.array(model.radians)
    play = spec.backlash_rad / 2 * radians
    flank = np.clip(offset, -play, play)
    flanks, sag = [flank] * _CROSSING_TICKS, offset - flank
    for strain in sag + spec.lag_s * np.diff(q, axis=0) / TICK_S:
        flanks.append(np.where(np.abs(strain) > _STRAIN_RAD * radians, np.sign(strain) * play, flanks[-1]))
    offsets = sag + sliding_window_view(np.array(flanks), _CROSSING_TICKS, axis=0).mean(axis=-1)
    offsets[0] = offset
    return offsets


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
