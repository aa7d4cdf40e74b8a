"""Ray casting over a table's few solids, and what a depth camera makes of it.

All is in the optical frame, and a pixel's ray is (x, y, 1), so the distance along it is the depth.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, Vector, array, inlined, kernel

PLANE, BOX, CYLINDER, CAPSULE = range(4)
# A solid's row: its kind, its axes, its middle, half its size (a capsule's: radius, radius, half its axis),
# its colour, and the rows and columns of the pixels that it may cover.
KIND, AXES, MIDDLE, HALF, COLOUR, PIXELS, COLUMNS = 0, 1, 10, 13, 16, 19, 23
NEAR_M = 0.005
AMBIENT = 0.62
SAMPLES = 17  # of a picture in each pixel, on a lattice with no two in one row or column

Rays = Annotated[np.ndarray, array(np.float32, 3)]
Colours = Annotated[np.ndarray, array(np.uint8, 3, writable=True)]
Depths = Annotated[np.ndarray, array(np.float32, 2, writable=True)]
Picture = Annotated[np.ndarray, array(np.uint8, 2)]
Supply = Annotated[np.ndarray, array(np.float32, 1)]

Triple = tuple[float, float, float]
Hit = tuple[float, float, float, float]  # the depth, and the normal in the solid's frame


@inlined
def _turned(solid: np.ndarray, x: float, y: float, z: float) -> Triple:
    """A direction in the solid's own axes."""
    return (
        solid[AXES] * x + solid[AXES + 1] * y + solid[AXES + 2] * z,
        solid[AXES + 3] * x + solid[AXES + 4] * y + solid[AXES + 5] * z,
        solid[AXES + 6] * x + solid[AXES + 7] * y + solid[AXES + 8] * z,
    )


@inlined
def _slab(eye: float, ray: float, half: float) -> tuple[float, float]:
    """Where a ray enters and leaves the space between two parallel faces."""
    step = 1.0 / (ray if ray != 0.0 else 1e-30)
    return -eye * step - half * abs(step), -eye * step + half * abs(step)


@inlined
def _round(squared: float, towards: float, outside: float) -> tuple[float, float]:
    """Where a ray enters and leaves a sphere or a tube: the roots of a quadratic."""
    spread = towards * towards - squared * outside
    if spread < 0.0:
        return math.inf, -math.inf
    root, scale = math.sqrt(spread), 1.0 / max(squared, 1e-30)
    return (-towards - root) * scale, (-towards + root) * scale


@inlined
def _hit(kind: int, half: Triple, eye: Triple, ray: Triple) -> Hit:
    if kind == PLANE:
        return -eye[2] / ray[2], 0.0, 0.0, 1.0
    if kind == BOX:
        (x_in, x_out), (y_in, y_out) = _slab(eye[0], ray[0], half[0]), _slab(eye[1], ray[1], half[1])
        enter, leave = max(x_in, y_in), min(x_out, y_out)
        x, y = (-math.copysign(1.0, ray[0]), 0.0) if x_in > y_in else (0.0, -math.copysign(1.0, ray[1]))
    else:
        squared, towards = ray[0] ** 2 + ray[1] ** 2, eye[0] * ray[0] + eye[1] * ray[1]
        outside = eye[0] ** 2 + eye[1] ** 2 - half[0] ** 2
        enter, leave = _round(squared, towards, outside)
        if enter > leave:
            return math.inf, 0.0, 0.0, 0.0
        z = 0.0
        if kind == CAPSULE and abs(eye[2] + enter * ray[2]) > half[2]:
            above = eye[2] - math.copysign(half[2], eye[2] + enter * ray[2])
            enter = _round(squared + ray[2] ** 2, towards + above * ray[2], outside + above**2)[0]
            z = (above + enter * ray[2]) / half[0]
        x, y = (eye[0] + enter * ray[0]) / half[0], (eye[1] + enter * ray[1]) / half[0]
        if kind == CAPSULE:
            return enter, x, y, z
    z_in, z_out = _slab(eye[2], ray[2], half[2])
    if max(enter, z_in) > min(leave, z_out):
        return math.inf, 0.0, 0.0, 0.0
    return (enter, x, y, 0.0) if enter > z_in else (z_in, 0.0, 0.0, -math.copysign(1.0, ray[2]))


@kernel
def draw_solids(rays: Rays, solids: Matrix, light: Vector, rgb: Colours, depth_m: Depths) -> None:
    """Each solid where it is nearer than what the images have, lit from the direction `light`."""
    for index in range(len(solids)):
        solid = solids[index]
        kind, half = int(solid[KIND]), (solid[HALF], solid[HALF + 1], solid[HALF + 2])
        eye = _turned(solid, -solid[MIDDLE], -solid[MIDDLE + 1], -solid[MIDDLE + 2])
        lamp = _turned(solid, light[0], light[1], light[2])
        for row in range(int(solid[PIXELS]), int(solid[PIXELS + 1])):
            for column in range(int(solid[PIXELS + 2]), int(solid[PIXELS + 3])):
                ray = _turned(solid, rays[row, column, 0], rays[row, column, 1], 1.0)
                depth, x, y, z = _hit(kind, half, eye, ray)
                if NEAR_M < depth < depth_m[row, column]:
                    depth_m[row, column] = depth
                    shade = AMBIENT + (1 - AMBIENT) * max(x * lamp[0] + y * lamp[1] + z * lamp[2], 0.0)
                    for channel in range(3):
                        rgb[row, column, channel] = int(solid[COLOUR + channel] * shade)


@kernel
def draw_picture(rays: Rays, sheet: Vector, picture: Picture, rgb: Colours, depth_m: Depths) -> None:
    """A sheet with a picture on its +z face and a blank back. A pixel is the mean of what it covers."""
    eye = _turned(sheet, -sheet[MIDDLE], -sheet[MIDDLE + 1], -sheet[MIDDLE + 2])
    height, width = picture.shape
    per_x, per_y = width / 2 / sheet[HALF], height / 2 / sheet[HALF + 1]
    for row in range(int(sheet[PIXELS]), int(sheet[PIXELS + 1])):
        for column in range(int(sheet[PIXELS + 2]), int(sheet[PIXELS + 3])):
            x, y = rays[row, column, 0], rays[row, column, 1]
            ray = _turned(sheet, x, y, 1.0)
            depth = -eye[2] / ray[2]
            across, up = eye[0] + depth * ray[0], eye[1] + depth * ray[1]
            if not (NEAR_M < depth < depth_m[row, column]):
                continue
            if abs(across) > sheet[HALF] or abs(up) > sheet[HALF + 1]:
                continue
            pitch_x = abs(rays[row, column - 1 if column else 1, 0] - x)
            pitch_y = abs(rays[row - 1 if row else 1, column, 1] - y)
            white = 0.0
            for sample in range(SAMPLES):
                right, down = (
                    (sample + 0.5) / SAMPLES - 0.5,
                    ((sample * 4 + 10) % SAMPLES + 0.5) / SAMPLES - 0.5,
                )
                ray = _turned(sheet, x + right * pitch_x, y + down * pitch_y, 1.0)
                reach = -eye[2] / ray[2]
                u, v = (
                    width / 2 + (eye[0] + reach * ray[0]) * per_x,
                    height / 2 - (eye[1] + reach * ray[1]) * per_y,
                )
                printed = eye[2] > 0 and 0 <= u < width and 0 <= v < height
                white += picture[int(v), int(u)] if printed else 255
            depth_m[row, column] = depth
            for channel in range(3):
                rgb[row, column, channel] = int(25 + 0.8 * white / SAMPLES)


@kernel
def measure_depth(true_m: Depths, noise: Supply, luck: Supply, sensor: Vector, depth_m: Depths) -> None:
    """Noise that grows with the square of the distance, whole steps, and holes, which read 0.

    `noise` is standard normal and `luck` uniform, a value a pixel. Holes gather where the depth jumps.
    """
    sigma, step_m, holes, edge_holes = np.float32(sensor[0]), np.float32(sensor[1]), sensor[2], sensor[3]
    near_m, far_m, per_step = np.float32(sensor[4]), np.float32(sensor[5]), np.float32(1) / step_m
    height, width = true_m.shape
    for row in range(height):
        here, above, below = true_m[row], true_m[max(row - 1, 0)], true_m[min(row + 1, height - 1)]
        shifts, draws, read = noise[row * width :], luck[row * width :], depth_m[row]
        read[0] = read[width - 1] = 0
        for column in range(width - 2):
            z = here[column + 1]
            jump = max(abs(here[column + 2] - here[column]), abs(below[column + 1] - above[column + 1]))
            share = edge_holes if jump > np.float32(0.02) * z else holes
            valid = (draws[column] >= share) & (z > near_m) & (z < far_m)
            read[column + 1] = (
                np.rint((z + sigma * z * z * shifts[column]) * per_step) * step_m if valid else 0
            )
