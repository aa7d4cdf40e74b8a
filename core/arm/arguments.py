"""A chain's arguments: their shapes are checked here, and their values in the kernels."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from ..kernels.arm_search import BAD_SEED, COARSEST, FARTHEST, FINEST


def numbers(name: str, values: ArrayLike) -> np.ndarray:
    """An argument as the kernels take it."""
    try:
        return np.ascontiguousarray(values, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ConfigError(f"{name}: expected an array of numbers ({error})") from None


def read_goals(pose: ArrayLike, approach: ArrayLike | None, *, many: bool) -> np.ndarray:
    """A goal is a 4x4 pose, a row with a position, or that and a row with a direction."""
    name = "poses" if many else "pose"
    goals = numbers(name, pose)
    if many and goals.shape == (0,):
        goals = goals.reshape(0, 3)
    shape = goals.shape[many:]
    if shape == (4, 4):
        if approach is not None:
            raise ConfigError("approach: goes with a position; a 4x4 pose has its own")
        return goals
    if shape != (3,):
        wanted = "a stack of 4x4 poses or rows of x, y, z" if many else "a 4x4 pose or x, y, z"
        raise ConfigError(f"{name}: expected {wanted}, not shape {goals.shape}")
    if approach is None:
        return goals[..., None, :]
    directions = numbers("approach", approach)
    if directions.shape not in ((3,), goals.shape):
        raise ConfigError(f"approach: expected a direction x, y, z, not shape {directions.shape}")
    rows = np.empty((*goals.shape[:-1], 2, 3))
    rows[..., 0, :], rows[..., 1, :] = goals, directions
    return rows


def read_seeds(seed: ArrayLike, joints: int, goals: int | None) -> np.ndarray:
    """One seed, or a row for each of `goals`."""
    name, shape = ("seed", (joints,)) if goals is None else ("seeds", (goals, joints))
    seeds = numbers(name, seed)
    if seeds.shape not in ((joints,), shape):
        raise ConfigError(f"{name}: expected {joints} joint values, not shape {seeds.shape}")
    return seeds if seeds.shape == shape else np.tile(seeds, (shape[0], 1))


def read_tolerance(tolerance: float) -> float:
    if not isinstance(tolerance, Real) or not FINEST <= tolerance <= COARSEST:
        raise ConfigError(f"tolerance: expected a number from {FINEST:g} to {COARSEST:g}, not {tolerance!r}")
    return float(tolerance)


def complaint(status: int, goal: np.ndarray) -> ConfigError:
    """Why a kernel refused its arguments."""
    if status == BAD_SEED:
        return ConfigError(f"seed: contains NaN, infinity or a value beyond {FARTHEST:g}")
    if not np.isfinite(goal[0] if len(goal) == 2 else goal).all():
        return ConfigError("pose: contains NaN or infinity")
    if math.hypot(*(goal[:3, 3] if len(goal) == 4 else goal[0])) >= FARTHEST:
        return ConfigError(f"pose: the position is more than {FARTHEST:g} m away")
    if len(goal) == 2:
        return ConfigError("approach: expected a finite direction that is not zero")
    return ConfigError(
        "pose: not a rigid transform; expected a rotation, a position and a last row of 0 0 0 1"
    )
