"""A serial chain from screw axes: the product of exponentials, in the base's frame."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from .arguments import numbers
from .linkage import LARGEST, Joint, Linkage, Variable

_SLACK = 1e-4


def screw_linkage(
    screws: ArrayLike,
    home: ArrayLike,
    lower: ArrayLike | None,
    upper: ArrayLike | None,
    names: Sequence[str] | None,
) -> Linkage:
    screws, home = numbers("screws", screws), numbers("home", home)
    if screws.ndim != 2 or screws.shape[1] != 6 or not len(screws) or not (np.abs(screws) <= LARGEST).all():
        raise ConfigError(f"screws: expected a row of six numbers within ±{LARGEST:g} for each joint")
    joints, previous_m = [], np.zeros(3)
    for screw, variable in zip(screws, _variables(len(screws), lower, upper, names), strict=True):
        angular, linear = screw[:3], screw[3:]
        slides = math.hypot(*angular) < _SLACK
        axis = linear if slides else angular
        if abs(math.hypot(*axis) - 1) > _SLACK or abs(angular @ linear) > _SLACK * max(
            1, math.hypot(*linear)
        ):
            raise ConfigError(
                f"screws: the row of {variable.name} is neither a turn (w, -w x point) nor a slide (0, v), "
                "with w and v of length 1"
            )
        axis = axis / math.hypot(*axis)
        previous_from_joint = np.eye(4)
        if not slides:  # the axis's nearest point to the joint before keeps the bound on the reach tight
            offset_m = np.cross(axis, linear) - previous_m
            previous_from_joint[:3, 3] = offset_m - (offset_m @ axis) * axis
        previous_m = previous_m + previous_from_joint[:3, 3]
        joints.append(Joint(previous_from_joint, axis, slides, variable))
    last_from_tip = _rigid(home)
    last_from_tip[:3, 3] -= previous_m
    return Linkage(joints, last_from_tip)


def _rigid(home: np.ndarray) -> np.ndarray:
    """A copy of the pose, with the rounding taken out of its rotation."""
    if home.shape == (4, 4) and (np.abs(home) <= LARGEST).all():
        left, _, right = np.linalg.svd(home[:3, :3])
        rigid = np.eye(4)
        rigid[:3, :3], rigid[:3, 3] = left @ right, home[:3, 3]
        if np.abs(rigid - home).max() < 10 * _SLACK and np.linalg.det(rigid) > 0:
            return rigid
    raise ConfigError("home: expected a 4x4 pose: a rotation, a position, and a last row of 0 0 0 1")


def _variables(
    count: int, lower: ArrayLike | None, upper: ArrayLike | None, names: Sequence[str] | None
) -> list[Variable]:
    lower = np.full(count, -math.inf) if lower is None else numbers("lower", lower)
    upper = np.full(count, math.inf) if upper is None else numbers("upper", upper)
    names = [f"joint{index + 1}" for index in range(count)] if names is None else names
    if lower.shape != (count,) or upper.shape != (count,) or not (lower <= upper).all():
        raise ConfigError(f"lower and upper: expected {count} numbers each, and no lower above its upper")
    if (lower > LARGEST).any() or (upper < -LARGEST).any():
        raise ConfigError(f"lower and upper: expected some travel within ±{LARGEST:g}")
    if len(names) != count or len(set(names)) != count:
        raise ConfigError(f"names: expected {count} different names")
    lower, upper = np.where(lower < -LARGEST, -math.inf, lower), np.where(upper > LARGEST, math.inf, upper)
    return list(map(Variable, names, lower.tolist(), upper.tolist()))
