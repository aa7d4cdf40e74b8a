"""Registration of one point cloud onto another: the public calls and their checks."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from .icp_loop import BAD_INITIAL, BAD_SOURCE, BAD_TARGET, register

MAX_POINTS = 100_000_000

_REAL = (float, int, np.floating, np.integer)
_IDENTITY = {axes: np.eye(axes + 1) for axes in (2, 3)}
_COMPLAINTS = {
    BAD_SOURCE: "source has a NaN or infinite coordinate",
    BAD_TARGET: "target has a NaN or infinite coordinate",
    BAD_INITIAL: "initial must be a finite, rigid transform",
}


class Registration(NamedTuple):
    """`degenerate` has one unit row for each motion that the clouds leave free, in the target's frame.

    Its columns are x, y and yaw, or x, y, z and the turns about them. Along these, `transform` keeps the
    initial guess. If nothing matches, every motion is free.
    """

    transform: np.ndarray  # target_from_source
    inlier_share: float  # of the source's points
    rmse_m: float  # of the inliers' voxel centroids, from the target's surfaces
    converged: bool
    iterations: int
    degenerate: np.ndarray


def icp_2d(
    source: ArrayLike,
    target: ArrayLike,
    initial: ArrayLike | None = None,
    max_distance_m: float = 1.0,
    *,
    voxel_m: float = 0.15,
) -> Registration:
    """Align (n, 2) points, in any order, by robust point-to-line ICP.

    `initial` is a guess of target_from_source, as a 3 × 3 matrix or as (x, y, yaw).
    """
    if initial is not None and (initial := _numbers(initial, "initial")).shape == (3,):
        x_m, y_m, yaw_rad = initial.tolist()
        if not math.isfinite(yaw_rad):
            raise ConfigError(_COMPLAINTS[BAD_INITIAL])
        cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
        initial = ((cos, -sin, x_m), (sin, cos, y_m), (0.0, 0.0, 1.0))
    return _icp(2, source, target, initial, voxel_m, max_distance_m)


def icp_3d(
    source: ArrayLike,
    target: ArrayLike,
    initial: ArrayLike | None = None,
    voxel_m: float = 0.25,
    max_distance_m: float = 1.0,
) -> Registration:
    """Align (n, 3) points by robust point-to-plane ICP. `initial` is a 4 × 4 guess of target_from_source."""
    return _icp(3, source, target, initial, voxel_m, max_distance_m)


def _icp(
    axes: int,
    source: ArrayLike,
    target: ArrayLike,
    initial: ArrayLike | None,
    voxel_m: float,
    max_distance_m: float,
) -> Registration:
    guess, size = _IDENTITY[axes] if initial is None else _numbers(initial, "initial"), 3 * axes - 3
    if guess.shape != (axes + 1, axes + 1):
        wanted = "a 4 × 4 matrix" if axes == 3 else "a 3 × 3 matrix or (x, y, yaw)"
        raise ConfigError(f"initial must be {wanted}, not shape {guess.shape}")
    transform, directions = guess.copy(), np.empty((size, size))
    free, iterations, converged, inlier_share, rmse_m = register(
        _points(source, "source", axes),
        _points(target, "target", axes),
        guess,
        _length(voxel_m, "voxel_m"),
        _length(max_distance_m, "max_distance_m"),
        transform,
        directions,
    )
    if free < 0:
        raise ConfigError(_COMPLAINTS[free])
    degenerate = directions[:free] if iterations else np.eye(size)
    return Registration(transform, inlier_share, rmse_m, converged, iterations, degenerate)


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.asarray(values).astype(np.float64, "C", "same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{name} must be an array of real numbers: {error}") from None


def _points(values: ArrayLike, name: str, axes: int) -> np.ndarray:
    points = _numbers(values, name)
    if points.ndim != 2 or points.shape[1] != axes or len(points) > MAX_POINTS:
        if points.shape == (0,):
            return points.reshape(0, axes)
        raise ConfigError(
            f"{name} must have shape (n, {axes}) with n up to {MAX_POINTS:,}, not {points.shape}"
        )
    return points if points.flags.aligned else points.copy()


def _length(value: float, name: str) -> float:
    if not (isinstance(value, _REAL) and 1e-9 <= value <= 1e9):
        raise ConfigError(f"{name} must be a number from 1e-9 to 1e9, not {value!r}")
    return float(value)
