"""Drawing a crop bed: soil from a texture that repeats, and flat leaves by ray casting.

Leaves are in the optical frame, and a pixel's ray is (x, y, 1), so the distance along it is the depth.
"""

from typing import Annotated

import numpy as np

from .jit import Matrix, array, inlined, kernel
from .table_render import NEAR_M, Colours, Depths, Rays

STEP_PX = 16  # between the points at which the ground is given
RELIEF_M = 1e-4  # the unit of the texture's fourth channel
# A leaf's row: the matrix from the optical frame to (along, left, off its plane), the eye in that frame, its
# colour, its label, the rows and columns of the pixels that it may cover, and its right and left edges.
AXES, EYE, COLOUR, LABEL, PIXELS, EDGES = 0, 9, 12, 15, 16, 20
SHADOW = 255  # the label of a leaf's shadow, which lies on the soil
SHADOW_SHARE = 0.62

Texture = Annotated[np.ndarray, array(np.uint8, 3)]
Ground = Annotated[np.ndarray, array(np.float32, 3)]
Labels = Annotated[np.ndarray, array(np.uint8, 2, writable=True)]


@kernel
def draw_soil(ground: Ground, texture: Texture, rgb: Colours, depth_m: Depths) -> None:
    """`ground` has, for every STEP_PX-th pixel: its place in the texture, its depth, and its light's colour.

    All of these vary slowly, and are interpolated. The texture's side is a power of two.
    """
    height, width = depth_m.shape
    wrap, per_px = len(texture) - 1, np.float32(1 / STEP_PX)
    line = np.empty((ground.shape[1], 6), np.float32)
    for row in range(height):
        above, down = row // STEP_PX, np.float32(row % STEP_PX) * per_px
        for point in range(len(line)):
            for value in range(6):
                upper = ground[above, point, value]
                line[point, value] = upper + down * (ground[above + 1, point, value] - upper)
        for point in range((width + STEP_PX - 1) // STEP_PX):
            u, v, z = line[point, 0], line[point, 1], line[point, 2]
            du, dv, dz = line[point + 1, 0] - u, line[point + 1, 1] - v, line[point + 1, 2] - z
            red, green, blue = int(line[point, 3] * 256), int(line[point, 4] * 256), int(line[point, 5] * 256)
            for step in range(min(STEP_PX, width - point * STEP_PX)):
                column, share = np.uint64(point * STEP_PX + step), np.float32(step) * per_px
                x, y = np.uint64(int(u + share * du) & wrap), np.uint64(int(v + share * dv) & wrap)
                rgb[row, column, 0] = min(texture[y, x, 0] * red >> 8, 255)
                rgb[row, column, 1] = min(texture[y, x, 1] * green >> 8, 255)
                rgb[row, column, 2] = min(texture[y, x, 2] * blue >> 8, 255)
                depth_m[row, column] = z + share * dz - np.float32(RELIEF_M) * np.float32(texture[y, x, 3])


@inlined
def _axis(leaf: np.ndarray, axis: int, x: float, y: float) -> float:
    return leaf[AXES + 3 * axis] * x + leaf[AXES + 3 * axis + 1] * y + leaf[AXES + 3 * axis + 2]


@kernel
def draw_leaves(rays: Rays, leaves: Matrix, rgb: Colours, depth_m: Depths, labels: Labels) -> None:
    """Shadows come first. They darken the soil once, and mark it SHADOW. Leaves hide what lies deeper."""
    samples = (leaves.shape[1] - EDGES) // 2
    for index in range(len(leaves)):
        leaf = leaves[index]
        for row in range(int(leaf[PIXELS]), int(leaf[PIXELS + 1])):
            for column in range(int(leaf[PIXELS + 2]), int(leaf[PIXELS + 3])):
                x, y = rays[row, column, 0], rays[row, column, 1]
                depth = -leaf[EYE + 2] / _axis(leaf, 2, x, y)
                along = (leaf[EYE] + depth * _axis(leaf, 0, x, y)) * (samples - 1)
                if not (depth > NEAR_M and 0 <= along < samples - 1):
                    continue
                at, share = EDGES + int(along), along - int(along)
                right = leaf[at] + share * (leaf[at + 1] - leaf[at])
                left = leaf[at + samples] + share * (leaf[at + samples + 1] - leaf[at + samples])
                across = (2 * (leaf[EYE + 1] + depth * _axis(leaf, 1, x, y)) - right - left) / (left - right)
                if abs(across) > 1:
                    continue
                if leaf[LABEL] == SHADOW:
                    if labels[row, column] != SHADOW:
                        labels[row, column] = SHADOW
                        for channel in range(3):
                            rgb[row, column, channel] = int(rgb[row, column, channel] * SHADOW_SHARE)
                elif depth < depth_m[row, column] or labels[row, column] in (0, SHADOW):
                    depth_m[row, column], labels[row, column] = depth, int(leaf[LABEL])
                    # A pale midrib, a fold along it that turns one half to the light, and a darker heart.
                    shade = 1.15 if abs(across) < 0.12 else 1.0 + 0.07 * np.sign(across) - 0.1 * across**2
                    shade *= 0.88 + 0.2 * along / samples
                    for channel in range(3):
                        rgb[row, column, channel] = int(min(leaf[COLOUR + channel] * shade, 255.0))
