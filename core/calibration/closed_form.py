"""A first answer to A Y = X B, which needs no guess.

The camera is fixed to its mount, and the target to its holder: one is the base and the other the tool.
A is mount_from_holder, Y holder_from_target, X mount_from_optical and B optical_from_target.
"""

import numpy as np

TRIES = 40
POSES_PER_TRY = 4


def solve_linear(arms: np.ndarray, sights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X and Y from stacks of A and B.

    Written out by rows, Rx = (Ra ⊗ Rb) Ry for each pose, so the two are the leading singular vectors of
    the sum of those products. The translations then follow by least squares.
    """
    products = np.einsum("nik,njl->ijkl", arms[:, :3, :3], sights[:, :3, :3]).reshape(9, 9)
    left, _, right = np.linalg.svd(products)
    camera, target = np.eye(4), np.eye(4)
    camera[:3, :3], target[:3, :3] = _rotation_near(left[:, 0]), _rotation_near(right[0])
    rows = np.concatenate((np.broadcast_to(np.eye(3), (len(arms), 3, 3)), -arms[:, :3, :3]), axis=2)
    known_m = arms[:, :3, 3] - sights[:, :3, 3] @ camera[:3, :3].T
    camera[:3, 3], target[:3, 3] = np.linalg.lstsq(rows.reshape(-1, 6), known_m.ravel())[0].reshape(2, 3)
    return camera, target


def solve_despite_outliers(arms: np.ndarray, sights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X and Y from the few poses that best explain most of the others, and each pose's miss."""
    rng = np.random.default_rng(0)
    subsets = [np.arange(len(arms)), *(rng.permutation(len(arms))[:POSES_PER_TRY] for _ in range(TRIES))]
    answers = [solve_linear(arms[subset], sights[subset]) for subset in subsets]
    misses = [misses_m(arms @ target, camera @ sights) for camera, target in answers]
    best = int(np.argmin(np.quantile(misses, 0.7, axis=1, method="higher")))
    return *answers[best], misses[best]


def misses_m(poses: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far each pair differs, with a turn counted as about what it does to a point 7 cm away."""
    return np.linalg.norm((poses - others) * (0.05, 0.05, 0.05, 1), axis=(-2, -1))


def upside_down(arms: np.ndarray, sights: np.ndarray) -> np.ndarray:
    """Which views of a symmetric target are half a turn from the first.

    Between two poses the target turns by the same angle as the arm, however they are mounted.
    """
    turns, settled = sights[:, :3, :3].copy(), np.zeros(len(arms), bool)
    for index in range(1, len(arms)):
        arm_traces = (arms[:index, :3, :3] * arms[index, :3, :3]).sum(axis=(1, 2))
        choices = turns[index], turns[index] * (-1, -1, 1)
        costs = [np.abs((turns[:index] * choice).sum(axis=(1, 2)) - arm_traces).sum() for choice in choices]
        settled[index] = costs[1] < costs[0]
        turns[index] = choices[int(settled[index])]
    return settled


def _rotation_near(entries: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(entries.reshape(3, 3))
    return left @ right * np.sign(np.linalg.det(left @ right))
