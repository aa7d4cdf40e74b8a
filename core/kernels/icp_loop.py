"""Point-to-surface ICP between two clouds, in two or three dimensions.

Lengths are in voxels of a grid that lies on the target. A rough stage aligns a sample of the source while
the robust width shrinks. The fine stage thins the whole source on the target's own grid, so that both
clouds' centroids cut corners and curves alike, and those errors cancel. If the surfaces leave a motion
free, a last stage takes it back to the guess.
"""

import math

import numpy as np

from .degeneracy import diagonalise, hold, separate
from .icp_pairs import (
    PAIR_ROWS,
    Target,
    favour_near,
    grade,
    linearise,
    lost_matches,
    measure_fit,
    pair,
    prepare,
)
from .jit import Matrix, OutMatrix, helper, kernel
from .point_to_surface import is_harmless, length, newton_step, normal_equations
from .rigid import Pivot, drift, is_rigid, move, move_pose
from .voxels import REACH, centroids, lay_grid

BAD_SOURCE, BAD_TARGET, BAD_INITIAL = -1, -2, -3
_MAX_ITERATIONS = 30  # of each stage
_ROUGH, _FINE, _HELD = range(3)
_MIN_WIDTH, _TOLERANCE, _DAMPING = (0.4, 0.02, 0.02), (0.05, 0.008, 0.008), (3e-3, 3e-4, 3e-4)  # by stage
_ROUGH_CELLS, _ROUGH_POINTS = (48, 1000), (200, 25_000)  # in 2D and 3D
_FIRST_WIDTH, _MAX_STEP, _NEAR = 0.7, 0.3, 4.0  # times the reach
_SHRINK = 0.6
_WIDTH_PER_MISS = 6.0  # of the weighted mean: about four standard deviations
_WIDTH_PER_STEP = 20.0  # else a large floor would shut out the few things on it while they still slide
_STALE = (0.25, 0.1)  # in 2D and 3D: after a smaller motion, the same surfaces are as good as the nearest
_WEAK = 0.04  # a motion with a greater share of the weight in its eigenvalue is never free
_PROBE, _PROBE_WIDTH = 2.5, 1.3


@helper
def _is_finite(values: np.ndarray) -> bool:
    flat, bad = values.ravel(), 0
    for index in range(len(flat)):
        bad += not abs(flat[index]) < math.inf
    return bad == 0


@helper
def _place(initial: np.ndarray, grid_from_target: np.ndarray) -> np.ndarray:
    """grid_from_source. One Newton step makes a rounded rotation orthogonal."""
    axes, per_m, pose = len(initial) - 1, grid_from_target[0, 0], grid_from_target.copy()
    for i in range(axes):
        for j in range(axes):
            cubed = 0.0
            for k in range(axes):
                for m in range(axes):
                    cubed += initial[i, k] * initial[m, k] * initial[m, j]
            pose[i, j] = per_m * (3 * initial[i, j] - cubed) / 2
        pose[i, 3] += per_m * initial[i, axes]
    return pose


@helper
def _stiffen(system: np.ndarray, total: float, damping: float, free: np.ndarray) -> None:
    """Damp every motion a little, and the free ones fully."""
    for i in range(len(system)):
        system[i, i] += damping * total
        for j in range(len(system)):
            for k in range(len(free)):
                system[i, j] += total * free[k, i] * free[k, j]


@helper
def _find_free(
    cells: np.ndarray, pairs: np.ndarray, target: Target, reach: float, pivot: Pivot, drifted: np.ndarray
) -> np.ndarray:
    """The weak motions along which a trial move loses no matches.

    The eigenvalues alone can't tell: noisy normals make a corridor as stiff as a small end wall does.
    The trial heads for the guess, since a cloud that has slid up to a wall is held on that side only.
    """
    size, count = 3 * target.axes - 3, 0
    rows, weights = np.empty((size + 1, cells.shape[1])), np.empty(cells.shape[1])
    total, _ = linearise(cells, pairs, pivot, _PROBE_WIDTH, rows, weights)
    system, free, step = np.empty((size, size + 1)), np.empty((size, size)), np.empty(size)
    normal_equations(rows, weights, system)
    diagonalise(system, free)
    for i in range(size):
        if system[i, i] < _WEAK * total:
            along = 0.0
            for j in range(size):
                along += free[i, j] * drifted[j]
            for j in range(size):
                step[j], free[count, j] = math.copysign(_PROBE, -along) * free[i, j], free[i, j]
            probe, probed = cells.copy(), np.empty(pairs.shape)
            move(probe, step, pivot)
            pair(probe, target, reach + _PROBE, probed)
            lost = lost_matches(grade(cells, pairs, _PROBE_WIDTH), grade(probe, probed, _PROBE_WIDTH))
            count += is_harmless(lost, len(weights))
    return free[:count]


@kernel
def register(
    source: Matrix,
    target: Matrix,
    initial: Matrix,
    voxel_m: float,
    max_distance_m: float,
    transform: OutMatrix,
    directions: OutMatrix,
) -> tuple[int, int, bool, float, float]:
    """Returns the free directions' count or a BAD_*, the iterations, convergence, inlier share and RMSE.

    If nothing matches, there are no iterations and nothing is written.
    """
    axes, size = source.shape[1], len(directions)
    bad = BAD_SOURCE if not _is_finite(source) else BAD_TARGET if not _is_finite(target) else 0
    if bad or not is_rigid(initial):
        return bad or BAD_INITIAL, 0, False, 0.0, 0.0
    grid_from_target = lay_grid(target, voxel_m)
    per_m, guess = grid_from_target[0, 0], _place(initial, grid_from_target)
    # A literal stride would compile `centroids` a second time.
    fixed = prepare(centroids(target, np.int64(1), grid_from_target, len(target)), axes)
    pose, reach = guess.copy(), min(max_distance_m * per_m, REACH)
    system, inverse, step = np.empty((size, size + 1)), np.empty((size, size)), np.empty(size)
    width, iterations, free, result = _FIRST_WIDTH * reach, 0, np.empty((0, size)), (0, 0, False, 0.0, 0.0)
    cells, unheld, pivot = fixed.cells, free, Pivot((0.0, 0.0, 0.0), 1.0)  # until the stages set them
    for stage in range(3):
        if stage != _HELD:
            stride = 1 + len(source) // _ROUGH_POINTS[axes - 2] if stage == _ROUGH else 1
            most = _ROUGH_CELLS[axes - 2] if stage == _ROUGH else len(source)
            cells = centroids(source, stride, pose, most)
        if not (fixed.cells.shape[1] and cells.shape[1]):
            return result
        pairs, rows = np.empty((PAIR_ROWS, cells.shape[1])), np.empty((size + 1, cells.shape[1]))
        weights, stale, converged = np.empty(cells.shape[1]), math.inf, False
        for _ in range(_MAX_ITERATIONS):
            if stale > _STALE[axes - 2]:
                matched, stale = pair(cells, fixed, reach, pairs), 0.0
                pivot = pivot if stage == _HELD else matched  # the free motions are about the last one
                if not iterations:
                    favour_near(cells, pairs, pivot, _NEAR * reach)
            total, miss = linearise(cells, pairs, pivot, width, rows, weights)
            if not total > 1e-100:
                return result
            normal_equations(rows, weights, system)
            _stiffen(system, total, _DAMPING[stage], free)
            newton_step(system, inverse, step)
            shortening = min(1.0, _MAX_STEP * reach / length(step))
            for i in range(size):
                step[i] *= shortening
            if stage == _HELD:
                hold(free, directions, drift(pose, guess, pivot, size), step)
            move(cells, step, pivot)
            move_pose(pose, step, pivot)
            moved = length(step)
            iterations, stale = iterations + 1, stale + moved
            wanted = max(_WIDTH_PER_MISS * miss, _MIN_WIDTH[stage])
            converged = wanted > _SHRINK * width and moved < _TOLERANCE[stage]
            width = min(width, max(wanted, _WIDTH_PER_STEP * moved, _SHRINK * width))
            if converged:
                break
        if stage == _ROUGH:
            continue
        if stage == _HELD:
            lost = lost_matches(unheld, grade(cells, pairs, _PROBE_WIDTH))
            if not is_harmless(lost, len(weights)):
                break
        share, rmse = measure_fit(cells, pairs)
        result = len(free), iterations, converged, share, rmse / per_m
        for i in range(axes):
            for j in range(axes):
                transform[i, j] = pose[i, j] / per_m
            transform[i, axes] = (pose[i, 3] - grid_from_target[i, 3]) / per_m
        if stage == _FINE:
            free = _find_free(cells, pairs, fixed, reach, pivot, drift(pose, guess, pivot, size))
            if not len(free):
                break
            unheld = grade(cells, pairs, _PROBE_WIDTH)
            separate(free, directions, axes)
    return result
