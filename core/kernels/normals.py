"""The line or plane through each point's neighbours."""

import math

import numpy as np

from .jit import helper

_TINY = 1e-12


@helper
def _line_normal(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    half = (xx - yy) / 2
    root = math.sqrt(half * half + xy * xy) + _TINY
    major = root + abs(half)
    return -xy if half > 0 else major, major if half > 0 else -xy, 0.0


@helper
def _plane_normal(xx: float, xy: float, xz: float, yy: float, yz: float, zz: float) -> tuple[float, ...]:
    """A covariance's least axis is its adjugate's greatest, and squaring that leaves no other."""
    xx, yy, zz = xx + 1e-6, yy + 1e-6, zz + 1e-6
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    for _ in range(3):
        a, b, c, d, e, f = (
            a * a + b * b + c * c,
            a * b + b * d + c * e,
            a * c + b * e + c * f,
            b * b + d * d + e * e,
            b * c + d * e + e * f,
            c * c + e * e + f * f,
        )
    scale = 1 / (a + d + f)
    x, y, z = (a, b, c) if a >= max(d, f) else (b, d, e) if d >= f else (c, e, f)
    return x * scale, y * scale, z * scale


@helper
def fit_surfaces(cells: np.ndarray, nearest: np.ndarray, axes: int) -> np.ndarray:
    """Rows of each cell's unit normal, and its neighbours' variances across the surface and along it.

    A missing neighbour counts as the cell itself, so a lone cell has no variance.
    """
    surfaces, share = np.empty((6, cells.shape[1])), 1 / len(nearest)
    for index in range(cells.shape[1]):
        sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
        for rank in range(1, len(nearest)):
            other = np.uint64(index if nearest[rank, index] < 0 else nearest[rank, index])
            x, y = cells[0, other] - cells[0, index], cells[1, other] - cells[1, index]
            sx, sy, xx, xy, yy = sx + x, sy + y, xx + x * x, xy + x * y, yy + y * y
            if axes == 3:
                z = cells[2, other] - cells[2, index]
                sz, xz, yz, zz = sz + z, xz + x * z, yz + y * z, zz + z * z
        sx, sy, sz = sx * share, sy * share, sz * share
        surfaces[0, index], surfaces[1, index] = xx * share - sx * sx, xy * share - sx * sy
        surfaces[2, index], surfaces[3, index] = yy * share - sy * sy, xz * share - sx * sz
        surfaces[4, index], surfaces[5, index] = yz * share - sy * sz, zz * share - sz * sz
    # The covariances turn into surfaces in a loop of their own, where their slow roots overlap.
    for index in range(cells.shape[1]):
        xx, xy, yy = surfaces[0, index], surfaces[1, index], surfaces[2, index]
        xz, yz, zz = surfaces[3, index], surfaces[4, index], surfaces[5, index]
        x, y, z = _plane_normal(xx, xy, xz, yy, yz, zz) if axes == 3 else _line_normal(xx, xy, yy)
        scale = 1 / math.sqrt(x * x + y * y + z * z)
        x, y, z = x * scale, y * scale, z * scale
        across = x * x * xx + y * y * yy + z * z * zz + 2 * (x * y * xy + x * z * xz + y * z * yz)
        surfaces[0, index], surfaces[1, index], surfaces[2, index] = x, y, z
        surfaces[3, index], surfaces[4, index] = abs(across), xx + yy + zz - across
    return surfaces
