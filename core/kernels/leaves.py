"""Colour, texture and shape of the vegetation: summed over patches, and the sums turned into features."""

import math
from typing import Annotated

import cv2
import numpy as np

from .jit import array, inlined, kernel
from .patches import Bytes, Ids

OutField = Annotated[np.ndarray, array(np.float32, 2, writable=True)]
_Photo = Annotated[np.ndarray, array(np.uint8, 3)]
_Table = Annotated[np.ndarray, array(np.float32, 1)]

CHANNELS = 32
PIXELS, FRAME, DEPTH, INNER, DEEP, COVER = range(6)  # bulk
LIGHT, RED, BLUE, HUE, LIGHT_SPREAD, RED_SPREAD, BLUE_SPREAD, HUE_SPREAD, BLUISH, YELLOWISH = range(6, 16)
SLOPE, ALONG, ACROSS, GRAIN, RIDGE, SMOOTH = range(16, 22)  # texture
INNER_SLOPE, INNER_GRAIN, INNER_RED, INNER_BLUE = range(22, 26)  # clear of the soil's colour
RIM, TIP, NOTCH, FINE_BEND, WIDE_BEND, RIM_COVER = range(26, CHANNELS)  # the outline

# Logarithms make differences, of colours or of neighbours, much the same in sun and in shade.
_LOGS = np.log((np.arange(256) + 12) / 128).round(5).astype(np.float32)
_F = np.float32


def leaf_sums(rgb: np.ndarray, patch_ids: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray:
    """(count, CHANNELS). `steps` are the pixels' depths in the vegetation."""
    if not rgb.shape[:2] == patch_ids.shape == steps.shape or rgb.shape[2] != 3:
        raise ValueError("the photo, its patches and its depths differ in shape")
    rgb = np.ascontiguousarray(rgb)
    green, covered = cv2.extractChannel(rgb, 1), cv2.integral((steps > 0).view(np.uint8))
    sums = np.zeros((count, CHANNELS), np.float32)
    _sum(rgb, green, cv2.blur(green, (5, 5)), covered, steps, patch_ids, _LOGS, sums)
    return sums


def looks(sums: np.ndarray) -> np.ndarray:
    """Means, spreads and ratios from each row of sums over some vegetation."""
    features = np.array(sums, np.float32, order="C").reshape(-1, CHANNELS)
    _normalise(features)
    return features


@inlined
def _cover(covered: np.ndarray, u: int, v: int, radius: int) -> np.float32:
    """The share of vegetation in a square. On an outline it is a half, less at a tip and more in a notch."""
    top, bottom = max(v - radius, 0), min(v + radius + 1, covered.shape[0] - 1)
    left, right = max(u - radius, 0), min(u + radius + 1, covered.shape[1] - 1)
    count = covered[bottom, right] - covered[bottom, left] - covered[top, right] + covered[top, left]
    return _F(count) / _F((bottom - top) * (right - left))


@kernel
def _sum(
    rgb: _Photo, green: Bytes, soft: Bytes, covered: Ids, steps: Bytes, ids: Ids, logs: _Table, sums: OutField
) -> None:
    height, width = ids.shape
    for v in range(height):
        above, below = max(v - 1, 0), min(v + 1, height - 1)
        for u in range(width):
            at, depth = np.uint32(ids[v, u]), steps[v, u]
            if at >= len(sums) or (depth > 5 and (u + 2 * v) % 4):
                continue
            weight = _F(4) if depth > 5 else _F(1)  # deep in a leaf, one pixel stands for four
            light = logs[green[v, u]]
            red, blue = logs[rgb[v, u, 0]] - light, logs[rgb[v, u, 2]] - light
            hue = blue - red
            north, south = logs[green[above, u]], logs[green[below, u]]
            west, east = logs[green[v, max(u - 1, 0)]], logs[green[v, min(u + 1, width - 1)]]
            du, dv = east - west, south - north
            slope = math.sqrt(du * du + dv * dv + _F(1e-6))
            grain = abs(north + south + west + east - _F(4) * light)
            cover = _cover(covered, u, v, 4)
            sums[at, PIXELS] += weight
            sums[at, DEPTH] += weight * _F(min(depth, 16))
            sums[at, DEEP] += weight * _F(depth > 5)
            sums[at, COVER] += weight * cover
            sums[at, LIGHT] += weight * light
            sums[at, RED] += weight * red
            sums[at, BLUE] += weight * blue
            sums[at, HUE] += weight * hue
            sums[at, LIGHT_SPREAD] += weight * light * light
            sums[at, RED_SPREAD] += weight * red * red
            sums[at, BLUE_SPREAD] += weight * blue * blue
            sums[at, HUE_SPREAD] += weight * hue * hue
            sums[at, BLUISH] += weight * _F(hue > 0)
            sums[at, YELLOWISH] += weight * _F(red > _F(-0.12))
            sums[at, SLOPE] += weight * slope
            sums[at, ALONG] += weight / slope * (du * du - dv * dv)  # its direction, at twice the angle
            sums[at, ACROSS] += weight / slope * (du + du) * dv
            sums[at, GRAIN] += weight * grain
            sums[at, RIDGE] += weight * abs(light - logs[soft[v, u]])
            sums[at, SMOOTH] += weight * _F(slope < _F(0.08))
            if depth > 2:
                sums[at, INNER] += weight
                sums[at, INNER_SLOPE] += weight * slope
                sums[at, INNER_GRAIN] += weight * grain
                sums[at, INNER_RED] += weight * red
                sums[at, INNER_BLUE] += weight * blue
            elif not (0 < u < width - 1 and 0 < v < height - 1):
                sums[at, FRAME] += weight
            elif depth == 1:
                wide = _cover(covered, u, v, 8)
                sums[at, RIM] += weight
                sums[at, TIP] += _F(cover < _F(0.4))
                sums[at, NOTCH] += _F(cover > _F(0.7))
                sums[at, FINE_BEND] += abs(_cover(covered, u, v, 2) - _F(0.6))
                sums[at, WIDE_BEND] += abs(wide - _F(0.55))
                sums[at, RIM_COVER] += wide


@kernel
def _normalise(rows: OutField) -> None:
    few = _F(4)  # pixels' worth of a neutral value, which steadies a mean over next to nothing
    for at in range(len(rows)):
        pixels = max(rows[at, PIXELS], _F(1))
        inner, rim, slope = rows[at, INNER] + few, rows[at, RIM] + few, rows[at, SLOPE] + _F(0.1)
        alignment = math.sqrt(rows[at, ALONG] * rows[at, ALONG] + rows[at, ACROSS] * rows[at, ACROSS]) / slope
        roughness, per_pixel = rows[at, GRAIN] / slope, _F(1) / pixels
        for channel in range(CHANNELS):
            rows[at, channel] *= per_pixel
        rows[at, PIXELS], rows[at, DEPTH] = math.log(pixels), math.sqrt(abs(rows[at, DEPTH]))
        rows[at, FRAME] = math.sqrt(abs(rows[at, FRAME]))
        rows[at, ALONG], rows[at, ACROSS] = alignment, roughness
        for colour in range(4):
            mean = rows[at, LIGHT + colour]
            variance = rows[at, LIGHT_SPREAD + colour] - mean * mean
            rows[at, LIGHT_SPREAD + colour] = math.sqrt(max(variance, _F(0)))
        for channel, whole in (
            (INNER_SLOPE, SLOPE),
            (INNER_GRAIN, GRAIN),
            (INNER_RED, RED),
            (INNER_BLUE, BLUE),
        ):
            rows[at, channel] = (rows[at, channel] * pixels + few * rows[at, whole]) / inner
        for channel in range(TIP, CHANNELS):
            rows[at, channel] *= pixels / rim
