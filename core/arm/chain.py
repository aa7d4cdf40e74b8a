"""`Chain`: forward kinematics, the Jacobian and inverse kinematics of a serial arm."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy import ascontiguousarray, empty
from numpy.typing import ArrayLike

from ..errors import ConfigError, ZenrigError
from ..kernels.arm_forward import evaluate
from ..kernels.arm_search import MISSED, SOLVED, search, search_each
from .arguments import complaint, numbers, read_goals, read_seeds, read_tolerance
from .linkage import Linkage, pack, usual_range
from .screws import screw_linkage
from .urdf import read_linkage

TOLERANCE = 1e-5

_FLOAT = np.dtype(float)
_NO_SEED = np.empty(0)
_CHUNK = 512  # goals per kernel call, so that Ctrl-C is heard within a second


class Unreachable(ZenrigError, ValueError):
    """No joint values within the limits meet the goal. `nearest` misses it by `miss_m` and `miss_rad`."""

    nearest: np.ndarray
    miss_m: float
    miss_rad: float


class Solutions(NamedTuple):
    q: np.ndarray  # a row per goal; NaN where it is unreachable
    solved: np.ndarray


class Chain:
    """A serial arm. Poses are 4x4 base_from_tip matrices, and q is in radians and metres, base first."""

    def __init__(self, linkage: Linkage, approach_axis: ArrayLike | None = None) -> None:
        axis = linkage.approach_axis() if approach_axis is None else numbers("approach_axis", approach_axis)
        if axis.shape != (3,) or not 0 < math.hypot(*axis) < math.inf:
            raise ConfigError("approach_axis: expected three finite numbers, not all zero")
        self._variables = linkage.variables
        self._count = len(self._variables)
        self.joint_names = tuple(variable.name for variable in self._variables)
        self.lower = _read_only([variable.lower for variable in self._variables])
        self.upper = _read_only([variable.upper for variable in self._variables])
        self.approach_axis = _read_only(axis / math.hypot(*axis))
        self._fk_table, self._table, self._postures = pack(linkage, self.approach_axis)

    @classmethod
    def from_urdf(
        cls,
        path: str | Path,
        base: str | None = None,
        tip: str | None = None,
        *,
        approach_axis: ArrayLike | None = None,
    ) -> Self:
        """The chain between two links. `base` defaults to the root, and `tip` to the one end that moves."""
        return cls(read_linkage(Path(path), base, tip), approach_axis)

    @classmethod
    def from_screws(
        cls,
        screws: ArrayLike,
        home: ArrayLike,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        approach_axis: ArrayLike | None = None,
    ) -> Self:
        """fk(q) = exp(S1 q1) ... exp(Sn qn) home, with a row S = (w, v) per joint, in the base's frame."""
        return cls(screw_linkage(screws, home, lower, upper, names), approach_axis)

    def __repr__(self) -> str:
        return f"Chain({', '.join(self.joint_names)})"

    def sample(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Rows of joint values, uniform within the limits. An endless joint gets one turn."""
        lower, upper = np.array([usual_range(variable) for variable in self._variables]).T
        return rng.uniform(lower, upper, (count, self._count))

    def fk(self, q: ArrayLike) -> np.ndarray:
        """The tip's pose. Rows of q give a stack of poses."""
        return self._evaluate(q, (4, 4))

    def jacobian(self, q: ArrayLike) -> np.ndarray:
        """6 x n: the tip's linear, then angular velocity, in the base's axes. Rows of q give a stack."""
        return self._evaluate(q, (6, self._count))

    def ik(
        self,
        pose: ArrayLike,
        seed: ArrayLike | None = None,
        approach: ArrayLike | None = None,
        tolerance: float = TOLERANCE,
    ) -> np.ndarray:
        """Joint values within the limits that put the tip at `pose`, near `seed`. Raises Unreachable.

        `pose` is a 4x4 pose or only a position. With a position, `approach` is where `approach_axis` must
        point. A five-joint arm that can't take a pose takes its position and approach direction.
        `tolerance` bounds hypot(metres, radians).
        """
        q = empty(self._count)
        try:  # the usual call, in as few steps as can be; the general way below explains any fault
            goal = ascontiguousarray(pose, _FLOAT)
            start = _NO_SEED if seed is None else ascontiguousarray(seed, _FLOAT)
            usual = goal.shape == (4, 4) and approach is None and (seed is None or start.shape == q.shape)
            status = search(self._table, self._postures, goal, start, tolerance, q) if usual else None
        except (TypeError, ValueError, OverflowError):
            status = None
        if status == SOLVED:
            return q
        goal = read_goals(pose, approach, many=False)
        start = _NO_SEED if seed is None else read_seeds(seed, self._count, None)
        tolerance = read_tolerance(tolerance)
        if status is None:
            status = search(self._table, self._postures, goal, start, tolerance, q)
        if status == MISSED and self._may_relax(goal):
            goal, start = self._relaxed(goal), q.copy() if seed is None else start
            status = search(self._table, self._postures, goal, start, tolerance, q)
        if status == SOLVED:
            return q
        raise self._unreachable(goal, q, tolerance) if status == MISSED else complaint(status, goal)

    def try_ik(
        self, pose: ArrayLike, seed: np.ndarray, approach: ArrayLike | None, tolerance: float = TOLERANCE
    ) -> np.ndarray | None:
        """`ik` for a planner that tries many goals: a miss gives None, and is never relaxed."""
        goal = np.array(pose if approach is None else (pose, approach), float, ndmin=2)
        if goal.shape not in ((4, 4), (2, 3), (1, 3)) or seed.shape != (self._count,):
            raise ConfigError(f"expected a pose or a position, and a seed of {self._count} joint values")
        q = empty(self._count)
        return q if search(self._table, self._postures, goal, seed, tolerance, q) == SOLVED else None

    def ik_batch(
        self,
        poses: ArrayLike,
        seeds: ArrayLike | None = None,
        approach: ArrayLike | None = None,
        tolerance: float = TOLERANCE,
    ) -> Solutions:
        """`ik` for each of a stack of poses or positions. One seed or approach can serve them all."""
        goals, tolerance = read_goals(poses, approach, many=True), read_tolerance(tolerance)
        starts = empty((len(goals), 0)) if seeds is None else read_seeds(seeds, self._count, len(goals))
        q, solved = self._search_each(goals, starts, tolerance)
        if self._may_relax(goals):
            left = ~solved
            starts = q if seeds is None else starts
            q[left], solved[left] = self._search_each(self._relaxed(goals[left]), starts[left], tolerance)
        q[~solved] = math.nan
        return Solutions(q, solved)

    def _search_each(self, goals: np.ndarray, starts: np.ndarray, tolerance: float) -> Solutions:
        q, statuses = empty((len(goals), self._count)), empty(len(goals), np.int8)
        for first in range(0, len(goals), _CHUNK):
            rows = slice(first, first + _CHUNK)
            search_each(
                self._table, self._postures, goals[rows], starts[rows], tolerance, q[rows], statuses[rows]
            )
            if (faults := np.flatnonzero(statuses[rows] > MISSED)).size:
                index = first + int(faults[0])
                raise ConfigError(f"row {index}: {complaint(statuses[index], goals[index])}")
        return Solutions(q, statuses == SOLVED)

    def _may_relax(self, goals: np.ndarray) -> bool:
        return self._count == 5 and goals.shape[-1] == 4

    def _relaxed(self, poses: np.ndarray) -> np.ndarray:
        """Their positions and approach directions."""
        directions = (poses[..., :3, :3] * self.approach_axis).sum(axis=-1)
        return np.stack([poses[..., :3, 3], directions], axis=-2)

    def _unreachable(self, goal: np.ndarray, nearest: np.ndarray, tolerance: float) -> Unreachable:
        """A position out of reach is measured alone: the orientation would only add to its miss."""
        position_m = goal[:3, 3].copy() if len(goal) == 4 else goal[0]
        stretched = empty(self._count)
        too_far = (
            search(self._table, self._postures, position_m[None], _NO_SEED, tolerance, stretched) != SOLVED
        )
        nearest = stretched if too_far else nearest
        reached = self.fk(nearest)
        miss_m, miss_rad = math.dist(reached[:3, 3], position_m), 0.0
        if len(goal) == 4:
            miss_rad = 2 * math.asin(min(1, np.linalg.norm(reached[:3, :3] - goal[:3, :3]) / math.sqrt(8)))
        elif len(goal) == 2:
            chord = math.dist(reached[:3, :3] @ self.approach_axis, goal[1] / math.hypot(*goal[1]))
            miss_rad = 2 * math.asin(min(1, chord / 2))
        place = "({:.4g}, {:.4g}, {:.4g})".format(*position_m)
        error = Unreachable(
            f"unreachable: {place} is {miss_m:.3g} m out of reach"
            if too_far
            else f"unreachable: the tip can get to {place}, but not with that "
            f"{'orientation' if len(goal) == 4 else 'approach direction'}; "
            f"the nearest pose misses by {miss_m:.3g} m and {miss_rad:.3g} rad"
        )
        error.nearest, error.miss_m, error.miss_rad = nearest, miss_m, miss_rad
        return error

    def _evaluate(self, q: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
        q = numbers("q", q)
        if q.ndim > 2 or q.shape[-1] != self._count:
            raise ConfigError(f"q: expected {self._count} joint values or rows of them, not shape {q.shape}")
        rows = q if q.ndim == 2 else q[None]
        results = empty((len(rows), *shape))
        if not evaluate(self._fk_table, rows, results):
            raise ConfigError("q: contains NaN or infinity")
        return results if q.ndim == 2 else results[0]


def _read_only(values: ArrayLike) -> np.ndarray:
    array = np.array(values, float)
    array.flags.writeable = False
    return array
