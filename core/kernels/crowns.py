"""Where leaves meet. From there each leaf is a long straight look across the plant, with soil between."""

import math
from typing import Annotated

import numpy as np

from .jit import array, kernel

Shape = Annotated[np.ndarray, array(np.uint8, 2)]
Points = Annotated[np.ndarray, array(np.int64, 2)]

RAYS = 48
SKIP_PX = 2  # a ray goes on over this much soil, since masks lose thin stalks


@kernel
def reaches(shape: Shape, points: Points) -> np.ndarray:
    """For each point (row, column) and each of RAYS directions: how many pixels the shape goes on."""
    height, width = shape.shape
    lengths = np.zeros((len(points), RAYS), np.int32)
    for ray in range(RAYS):
        down, right = math.sin(ray * math.tau / RAYS), math.cos(ray * math.tau / RAYS)
        for index in range(len(points)):
            v, u, step, last = points[index, 0] + 0.5, points[index, 1] + 0.5, 0, 0
            while step - last <= SKIP_PX:
                v, u, step = v + down, u + right, step + 1
                if not (0 <= v < height and 0 <= u < width):
                    break
                if shape[int(v), int(u)]:
                    last = step
            lengths[index, ray] = last
    return lengths
