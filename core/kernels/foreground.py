"""One pass over an RGB-D frame that keeps the pixels of things on the table, as points."""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, OutMatrix, OutVector, Vector, array, inlined, kernel

HUES = 72  # a tone is one of these, or one of the next two
PALE, DARK = HUES, HUES + 1
TONES = HUES + 2
MIN_CHROMA = 28  # of 255; under it, noise sets the hue
MIN_SATURATION = 0.3
DARK_LEVEL = 55
MIN_MARK = 0.2  # how far from the table's a flat thing's shares of red, green and blue are, summed

Image = Annotated[np.ndarray, array(np.uint8, 3)]
Rays = Annotated[np.ndarray, array(np.float32, 3)]
OutTraits = Annotated[np.ndarray, array(np.int64, 2, writable=True)]


@inlined
def _tone(red: int, green: int, blue: int) -> int:
    high = max(red, green, blue)
    chroma = high - min(red, green, blue)
    if chroma < MIN_CHROMA or chroma < MIN_SATURATION * high:
        return DARK if high < DARK_LEVEL else PALE
    if high == red:
        sixths = (green - blue) / chroma + 6
    else:
        sixths = (blue - red) / chroma + 2 if high == green else (red - green) / chroma + 4
    return int(sixths * (HUES / 6)) % HUES


@inlined
def _gap(capsules: np.ndarray, row: int, x: float, y: float, z: float) -> float:
    x, y, z = x - capsules[row, 0], y - capsules[row, 1], z - capsules[row, 2]
    dx, dy = capsules[row, 3] - capsules[row, 0], capsules[row, 4] - capsules[row, 1]
    dz = capsules[row, 5] - capsules[row, 2]
    along = min(max((x * dx + y * dy + z * dz) / (dx * dx + dy * dy + dz * dz + 1e-18), 0.0), 1.0)
    return math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2) - capsules[row, 6]


@kernel
def capsule_gaps(points: Matrix, capsules: Matrix, gaps: OutVector) -> None:
    """Each point's distance to the nearest capsule, whose row is two ends and a radius."""
    for index in range(len(points)):
        gaps[index] = math.inf
        for row in range(len(capsules)):
            gap = _gap(capsules, row, points[index, 0], points[index, 1], points[index, 2])
            gaps[index] = min(gaps[index], gap)


@kernel
def keep_foreground(
    rgb: Image,
    depth: Field,
    rays: Rays,
    pose: Matrix,
    bounds: Matrix,
    capsules: Matrix,
    table_shares: Vector,
    raised_z: float,
    stride: int,
    flat_stride: int,
    points: OutMatrix,
    traits: OutTraits,
) -> int:
    """Keep what is in `bounds`, outside the capsules, and raised or else vivid and unlike the table.

    Flat pixels are many and say little, so they are taken only where row and column have no bit of
    `flat_stride - 1`. `traits` gets a row of pixels and one of tones. Gives the count,
    or -1 if there is no room for them all.
    """
    height, width = depth.shape
    count, last_hit = 0, 0
    for v in range(0, height, stride):
        for u in range(0, width, stride):
            ray_x, ray_y, reach = rays[v, u, 0], rays[v, u, 1], depth[v, u]
            z = reach * (pose[2, 0] * ray_x + pose[2, 1] * ray_y + pose[2, 2]) + pose[2, 3]
            flat = z < raised_z
            if (flat and (u | v) & (flat_stride - 1)) or not (reach > 0 and bounds[0, 2] < z < bounds[1, 2]):
                continue
            red, green, blue = np.int64(rgb[v, u, 0]), np.int64(rgb[v, u, 1]), np.int64(rgb[v, u, 2])
            if flat:
                total = red + green + blue
                mark = abs(red - total * table_shares[0]) + abs(green - total * table_shares[1])
                if mark + abs(blue - total * table_shares[2]) <= MIN_MARK * total:
                    continue
            x = reach * (pose[0, 0] * ray_x + pose[0, 1] * ray_y + pose[0, 2]) + pose[0, 3]
            y = reach * (pose[1, 0] * ray_x + pose[1, 1] * ray_y + pose[1, 2]) + pose[1, 3]
            if not (bounds[0, 0] < x < bounds[1, 0] and bounds[0, 1] < y < bounds[1, 1]):
                continue
            masked = False
            for _ in range(len(capsules)):  # neighbours mostly lie in the same capsule
                if _gap(capsules, last_hit, x, y, z) < 0:
                    masked = True
                    break
                last_hit = last_hit + 1 if last_hit + 1 < len(capsules) else 0
            if masked:
                continue
            tone = _tone(int(red), int(green), int(blue))
            if flat and tone >= HUES:
                continue
            if count == len(points):
                return -1
            points[count, 0], points[count, 1], points[count, 2] = x, y, z
            traits[0, count], traits[1, count] = v * width + u, tone
            count += 1
    return count
