"""DBSCAN with scikit-learn's labels, in memory that is linear in the points."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from .dbscan_cells import Longs, number_cells, sort_into_cells
from .dbscan_cores import find_cores
from .dbscan_labels import label_cores, label_fringe
from .dbscan_links import join_leaders, join_rest
from .jit import Matrix, kernel

MAX_POINTS = 100_000_000

_SQUARES_FIT = 1e-150, 1e150
_RESCALE = 2.0**600  # a power of two changes no rounding
_MAX_BESIDE_TINY_EPS = 1e120


def dbscan(points: ArrayLike, eps: float, min_samples: int = 5) -> np.ndarray:
    """Each point's cluster, counted from 0, or -1 for noise. `points` is (n, 1), (n, 2) or (n, 3).

    A core point has `min_samples` points within `eps`, itself included. Clusters are numbered in the order
    of their first core points, and a border point joins the lowest-numbered cluster that reaches it.
    """
    eps = eps.item() if isinstance(eps, np.generic) else eps
    if not isinstance(eps, (float, int)) or not 0 < eps <= sys.float_info.max:
        raise ConfigError(f"eps must be a positive, finite number, not {eps!r}")
    if not isinstance(min_samples, (int, np.integer)) or min_samples < 1:
        raise ConfigError(f"min_samples must be a whole number of at least 1, not {min_samples!r}")
    coordinates, eps = _coordinates(points), float(eps)
    labels = np.empty(len(coordinates), np.int64)
    if not len(labels):
        return labels
    if not _SQUARES_FIT[0] < eps < _SQUARES_FIT[1]:
        coordinates, eps = _rescale(coordinates, eps)
    rows, key_bits = number_cells(coordinates, eps, keys=labels)
    if min_samples > len(labels):
        return np.full_like(labels, -1)
    _cluster(coordinates, rows, key_bits, eps * eps, int(min_samples), labels)
    return labels


@kernel
def _cluster(
    points: Matrix, rows: Longs, key_bits: int, eps_squared: float, min_samples: int, labels: Longs
) -> None:
    """`labels` comes holding the points' keys."""
    keys, starts, coordinates, order = sort_into_cells(points, labels, key_bits)
    cells = keys, rows, starts, coordinates, eps_squared
    kinds, fringe = find_cores(*cells, min_samples)
    parents, leaders, unsure = join_leaders(*cells, kinds)
    join_rest(*cells, kinds, parents, unsure)
    label_cores(starts, kinds, parents, leaders, order, labels)
    label_fringe(*cells, kinds, fringe, order, labels)


def _coordinates(points: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(points)
    except ValueError as error:
        raise ConfigError(f"points must be an array of numbers: {error}") from None
    if values.dtype.kind not in "biuf":
        raise ConfigError(f"points must hold real numbers, not {values.dtype}")
    if values.shape == (0,):
        return np.empty((0, 2))
    if values.ndim != 2 or not 1 <= values.shape[1] <= 3 or len(values) > MAX_POINTS:
        raise ConfigError(
            f"points must have shape (n, 1), (n, 2) or (n, 3) with n up to {MAX_POINTS:,}, not {values.shape}"
        )
    if values.shape[1] == 1:
        values = np.column_stack((values, np.zeros(len(values))))
    return np.ascontiguousarray(values, np.float64)


def _rescale(coordinates: np.ndarray, eps: float) -> tuple[np.ndarray, float]:
    """The same problem in units where eps can be squared."""
    scale = _RESCALE if eps < 1 else 1 / _RESCALE
    if eps < 1 and _MAX_BESIDE_TINY_EPS < np.abs(coordinates).max() < math.inf:
        raise ConfigError(f"eps of {eps:g} is too small for points beyond {_MAX_BESIDE_TINY_EPS:g}")
    return coordinates * scale, eps * scale
