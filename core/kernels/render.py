"""Pixels of a world whose walls are all upright, so that one fan of rays in the plane tells all depths."""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, Vector, array, helper, kernel

Image = Annotated[np.ndarray, array(np.uint8, 3, writable=True)]
RayOfPixel = Annotated[np.ndarray, array(np.int32, 2)]

WALL_M, SKIRTING_M, TILES_PER_M = 2.5, 0.07, 2.0
FLOOR_RGB, CEILING_RGB = (150.0, 124.0, 96.0), (215.0, 215.0, 220.0)
SAMPLES = 4  # along each side of a pixel


@kernel
def paint_room(
    image: Image,
    ray_of_pixel: RayOfPixel,
    slopes: Field,
    directions: Matrix,
    ranges_m: Vector,
    wall_colours: Matrix,
    x_m: float,
    y_m: float,
    height_m: float,
) -> None:
    """A pixel's line of sight rises by its slope along its ray, to the floor, a wall or the ceiling."""
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            ray, slope = ray_of_pixel[row, column], slopes[row, column]
            above_floor_m = height_m + slope * ranges_m[ray]
            if above_floor_m < 0:
                reach_m = -height_m / slope
                east = math.floor((x_m + reach_m * directions[ray, 0]) * TILES_PER_M)
                north = math.floor((y_m + reach_m * directions[ray, 1]) * TILES_PER_M)
                (red, green, blue), light = FLOOR_RGB, 1.0 - 0.035 * ((east + north) & 1)
            elif above_floor_m > WALL_M:
                (red, green, blue), light = CEILING_RGB, 1.0
            else:
                red, green, blue = wall_colours[ray, 0], wall_colours[ray, 1], wall_colours[ray, 2]
                light = 0.7 if above_floor_m < SKIRTING_M else 0.9 + 0.04 * above_floor_m
            image[row, column, 0] = int(red * light)
            image[row, column, 1] = int(green * light)
            image[row, column, 2] = int(blue * light)


@helper
def _sample(pattern: np.ndarray, pattern_from_pixel: np.ndarray, u: float, v: float) -> float:
    """The pattern's grey behind a point of the image, or -1 where the pattern is not."""
    h = pattern_from_pixel
    scale = 1 / (h[2, 0] * u + h[2, 1] * v + h[2, 2])
    x, y = (h[0, 0] * u + h[0, 1] * v + h[0, 2]) * scale, (h[1, 0] * u + h[1, 1] * v + h[1, 2]) * scale
    if scale > 0 and 0 <= x < pattern.shape[1] and 0 <= y < pattern.shape[0]:
        return pattern[int(y), int(x)]
    return -1.0


@kernel
def paint_pattern(
    image: Image,
    ray_of_pixel: RayOfPixel,
    unhidden: Annotated[np.ndarray, array(np.bool_, 1)],
    pattern: Matrix,
    pattern_from_pixel: Matrix,
    left: int,
    top: int,
    right: int,
    bottom: int,
) -> None:
    """Paint a flat pattern through a homography, within a box and on the rays that reach it.

    A pixel is the mean of a sheared lattice of samples, no two of which share a row or a column. So
    even a level edge is placed to 1/16 of a pixel.
    """
    count = SAMPLES * SAMPLES
    for row in range(max(top, 0), min(bottom, image.shape[0])):
        for column in range(max(left, 0), min(right, image.shape[1])):
            if not unhidden[ray_of_pixel[row, column]]:
                continue
            total, missed = 0.0, 0
            for sample in range(count):
                u = column - 0.5 + (sample + 0.5) / count
                v = row - 0.5 + (sample % SAMPLES * SAMPLES + sample // SAMPLES + 0.5) / count
                grey = _sample(pattern, pattern_from_pixel, u, v)
                total, missed = total + max(grey, 0.0), missed + (grey < 0)
            for channel in range(3):
                image[row, column, channel] = int(
                    (total + missed * image[row, column, channel]) / count + 0.5
                )
