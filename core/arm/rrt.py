"""RRT-Connect (Kuffner and LaValle) in joint space, and the shortening of what it finds."""

import numpy as np

from .collision import Checker

MAX_ROUNDS = 1000  # it bounds the time that a hopeless search takes
STEP_RAD = 0.8
_PULLS = (0.7, 0.4, 0.2)


class _Tree:
    def __init__(self, root: np.ndarray) -> None:
        self.nodes, self.parents = np.zeros((2 * MAX_ROUNDS + 1, len(root))), [-1]
        self.nodes[0] = root

    def nearest(self, q: np.ndarray) -> int:
        return int(np.square(self.nodes[: len(self.parents)] - q).sum(axis=1).argmin())

    def extend(self, checker: Checker, towards: np.ndarray) -> np.ndarray | None:
        near = self.nodes[parent := self.nearest(towards)]
        q = near + (towards - near) * min(1, STEP_RAD / max(np.abs(towards - near).max(), 1e-9))
        if checker.breach(q) or checker.breach_along((near, q)):
            return None
        self.nodes[len(self.parents)] = q
        self.parents.append(parent)
        return q

    def to_root(self, index: int) -> list[np.ndarray]:
        branch = []
        while index >= 0:
            branch.append(self.nodes[index])
            index = self.parents[index]
        return branch


def connect(
    checker: Checker, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """The corners of a free path, both ends included, or None. Samples spread out from the direct one."""
    if not checker.breach_along((start, goal)):
        return np.array([start, goal])
    trees = _Tree(start), _Tree(goal)
    for turn in range(MAX_ROUNDS):
        grown, other = trees[turn % 2], trees[1 - turn % 2]
        spread_rad = min(0.25 + turn / 100, 2.0) * (1.0 if turn % 8 < 6 else 0.15)
        sample = start + rng.random() * (goal - start) + rng.normal(0, spread_rad, len(start))
        if (q := grown.extend(checker, sample)) is None:
            continue
        near = other.nodes[index := other.nearest(q)]
        if not checker.breach_along((near, q)):
            path = [*reversed(grown.to_root(len(grown.parents) - 1)), *other.to_root(index)]
            return np.array(_shortened(checker, path[::-1] if turn % 2 else path))
        other.extend(checker, q)
    return None


def _shortened(checker: Checker, path: list[np.ndarray]) -> list[np.ndarray]:
    """Skip what corners can be skipped, and pull the others towards the line between their neighbours."""
    kept, index = [path[0]], 0
    while index < len(path) - 1:
        further = range(len(path) - 1, index + 1, -1)
        index = next((to for to in further if not checker.breach_along((kept[-1], path[to]))), index + 1)
        kept.append(path[index])
    for index in range(1, len(kept) - 1):
        before, corner, after = kept[index - 1 : index + 2]
        chord = after - before
        foot = before + chord * np.clip((corner - before) @ chord / (chord @ chord + 1e-12), 0, 1)
        for pull in _PULLS:
            pulled = corner + pull * (foot - corner)
            if not checker.breach(pulled) and not checker.breach_along((before, pulled, after)):
                kept[index] = pulled
                break
    return kept
