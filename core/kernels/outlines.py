"""How far each plant's leaves reach over the ground, from a depth image."""

from typing import Annotated

import numpy as np

from .jit import Field, Matrix, OutMatrix, array, helper, kernel

_Ids = Annotated[np.ndarray, array(np.int32, 2)]
_Rays = Annotated[np.ndarray, array(np.float32, 3)]

SIDES = 16
WINDOW_PX = 2  # a hole takes the depth of its plant's pixels this near

_ANGLES_RAD = np.arange(SIDES) * 2 * np.pi / SIDES
NORMALS = np.column_stack((np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)))


def reaches(
    ids: np.ndarray,
    depth_m: np.ndarray,
    rays: np.ndarray,
    base_from_optical: np.ndarray,
    levels_m: np.ndarray,
) -> np.ndarray:
    """For each plant, its farthest point along each of NORMALS, in the base frame.

    Each row of `levels_m` holds a plant's lowest and highest possible z. A pixel of unknown depth may lie
    anywhere between them. `rays` are x and y at a depth of 1, and must all point downwards.
    """
    if depth_m.shape != ids.shape or rays.shape != (*ids.shape, 2):
        raise ValueError("the ids, the depths and the rays differ in shape")
    if base_from_optical.shape != (4, 4) or levels_m.shape[1:] != (2,):
        raise ValueError("expected a 4 × 4 pose, and two levels for each plant")
    reaches_m = np.full((len(levels_m), SIDES), -np.inf)
    _reaches(
        np.ascontiguousarray(ids, np.int32),
        np.ascontiguousarray(depth_m, np.float32),
        np.ascontiguousarray(rays, np.float32),
        np.ascontiguousarray(base_from_optical, float),
        np.ascontiguousarray(levels_m, float),
        np.ascontiguousarray(NORMALS.T),
        reaches_m,
    )
    return reaches_m


@helper
def _nearby_depth(ids: np.ndarray, depth_m: np.ndarray, v: int, u: int, near_m: float, far_m: float) -> float:
    """The mean over the same plant's possible depths round a pixel, or 0."""
    total_m, count = 0.0, 0
    for row in range(max(v - WINDOW_PX, 0), min(v + WINDOW_PX + 1, ids.shape[0])):
        for column in range(max(u - WINDOW_PX, 0), min(u + WINDOW_PX + 1, ids.shape[1])):
            if ids[row, column] == ids[v, u] and near_m < depth_m[row, column] < far_m:
                total_m += depth_m[row, column]
                count += 1
    return total_m / max(count, 1)


@kernel
def _reaches(
    ids: _Ids, depth_m: Field, rays: _Rays, pose: Matrix, levels_m: Matrix, normals: Matrix, out: OutMatrix
) -> None:
    for v in range(ids.shape[0]):
        for u in range(ids.shape[1]):
            plant = ids[v, u]
            if not 0 <= plant < len(out):
                continue
            x = pose[0, 0] * rays[v, u, 0] + pose[0, 1] * rays[v, u, 1] + pose[0, 2]
            y = pose[1, 0] * rays[v, u, 0] + pose[1, 1] * rays[v, u, 1] + pose[1, 2]
            z = pose[2, 0] * rays[v, u, 0] + pose[2, 1] * rays[v, u, 1] + pose[2, 2]
            if not z < 0:
                continue
            far_m = (levels_m[plant, 0] - pose[2, 3]) / z
            near_m = far_m / 10  # a leaf that is measured counts even above the highest level
            measured_m = float(depth_m[v, u])
            if not near_m < measured_m < far_m:
                measured_m = _nearby_depth(ids, depth_m, v, u, near_m, far_m)
            if measured_m > 0:
                near_m = far_m = measured_m
            else:
                near_m = max((levels_m[plant, 1] - pose[2, 3]) / z, 0.0)
            for side in range(SIDES):
                along = x * normals[0, side] + y * normals[1, side]
                out[plant, side] = max(out[plant, side], max(along * near_m, along * far_m))
    for plant in range(len(out)):
        for side in range(SIDES):
            out[plant, side] += pose[0, 3] * normals[0, side] + pose[1, 3] * normals[1, side]
