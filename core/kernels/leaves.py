"""Colour, texture and shape of the vegetation, summed over each patch."""

import math
from typing import Annotated

import cv2
import numpy as np

from .jit import array, kernel
from .patches import Bytes, Ids

_Photo = Annotated[np.ndarray, array(np.uint8, 3)]
_Table = Annotated[np.ndarray, array(np.float32, 1)]
_Sums = Annotated[np.ndarray, array(np.float32, 2, writable=True)]

(
    PIXELS,
    LIGHT,
    RED,
    BLUE,
    LIGHT_SQUARED,
    RED_SQUARED,
    BLUE_SQUARED,
    SLOPE,
    ALONG,
    ACROSS,
    GRAIN,
    RIDGE,
    SMOOTH,
    INNER_SLOPE,
    INNER_GRAIN,
    INNER_RED,
    INNER_BLUE,
    RIM,
    TIP,
    NOTCH,
    DEPTH,
    INNER,
    DEEP,
    COVER,
) = range(24)
CHANNELS = 24

# Logarithms make differences, of colours or of neighbours, the same in sun and in shade.
_LOGS = np.log((np.arange(256) + 12) / 128).round(5).astype(np.float32)


def leaf_sums(rgb: np.ndarray, patch_ids: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray:
    """(count, CHANNELS). `steps` are the pixels' depths in the vegetation."""
    if not rgb.shape[:2] == patch_ids.shape == steps.shape or rgb.shape[2] != 3:
        raise ValueError("the photo, its patches and its depths differ in shape")
    rgb = np.ascontiguousarray(rgb)
    green = cv2.extractChannel(rgb, 1)
    cover = cv2.blur(cv2.compare(steps, np.zeros_like(steps), cv2.CMP_GT), (9, 9)).reshape(steps.shape)
    sums = np.zeros((count, CHANNELS), np.float32)
    _sum(rgb, green, cv2.blur(green, (5, 5)), cover, steps, patch_ids, _LOGS, sums)
    return sums


@kernel
def _sum(
    rgb: _Photo,
    green: Bytes,
    soft: Bytes,
    cover: Bytes,
    steps: Bytes,
    patch_ids: Ids,
    logs: _Table,
    sums: _Sums,
) -> None:
    height, width = patch_ids.shape
    zero, one = np.float32(0), np.float32(1)
    for v in range(height):
        above, below = max(v - 1, 0), min(v + 1, height - 1)
        for u in range(width):
            patch = patch_ids[v, u]
            if not 0 <= patch < len(sums):
                continue
            left, right = max(u - 1, 0), min(u + 1, width - 1)
            light = logs[green[v, u]]
            red, blue = logs[rgb[v, u, 0]] - light, logs[rgb[v, u, 2]] - light
            north, south = logs[green[above, u]], logs[green[below, u]]
            west, east = logs[green[v, left]], logs[green[v, right]]
            du, dv = east - west, south - north
            slope = math.sqrt(du * du + dv * dv + np.float32(1e-6))
            grain = abs(north + south + west + east - np.float32(4) * light)
            depth, covered = steps[v, u], cover[v, u]
            inner, rim = one if depth > 2 else zero, one if depth == 1 else zero
            sums[patch, PIXELS] += one
            sums[patch, LIGHT] += light
            sums[patch, RED] += red
            sums[patch, BLUE] += blue
            sums[patch, LIGHT_SQUARED] += light * light
            sums[patch, RED_SQUARED] += red * red
            sums[patch, BLUE_SQUARED] += blue * blue
            sums[patch, SLOPE] += slope
            sums[patch, ALONG] += (du * du - dv * dv) / slope  # the slope's direction, at twice its angle
            sums[patch, ACROSS] += (du + du) * dv / slope
            sums[patch, GRAIN] += grain
            sums[patch, RIDGE] += abs(light - logs[soft[v, u]])
            sums[patch, SMOOTH] += one if slope < np.float32(0.08) else zero
            sums[patch, INNER_SLOPE] += inner * slope
            sums[patch, INNER_GRAIN] += inner * grain
            sums[patch, INNER_RED] += inner * red
            sums[patch, INNER_BLUE] += inner * blue
            sums[patch, RIM] += rim
            sums[patch, TIP] += rim if covered < 100 else zero
            sums[patch, NOTCH] += rim if covered > 180 else zero
            sums[patch, DEPTH] += np.float32(min(depth, 16))
            sums[patch, INNER] += inner
            sums[patch, DEEP] += one if depth > 5 else zero
            sums[patch, COVER] += np.float32(covered)
