"""Thinning a cloud to one centroid per voxel, through a hash table, so that its extent costs nothing."""

import math

import numpy as np

from .jit import helper

_BITS = 21  # of each axis in a voxel's key
REACH = 2 ** (_BITS - 1) - 1  # in voxels from the grid's origin
_FIRST_CAPACITY = 2**14
_SORT_FROM = 600  # among fewer voxels, a search through all of them is quicker than sorting
_SAMPLES = 9
_MAX_HALVINGS = 7
_MIN_SPREAD = 12  # voxels: fewer across a cloud can't show its shape


@helper
def lay_grid(target: np.ndarray, voxel_m: float) -> np.ndarray:
    """grid_from_target, with its origin at the median of a few points, and finer if they lie close."""
    axes = target.shape[1]
    samples, count, index = np.zeros((3, _SAMPLES)), 0, 0
    while index < len(target) and count < _SAMPLES:
        if target[index, 0] != 0 or target[index, 1] != 0 or target[index, axes - 1] != 0:
            for axis in range(axes):
                place = count
                while place and samples[axis, place - 1] > target[index, axis]:
                    samples[axis, place], place = samples[axis, place - 1], place - 1
                samples[axis, place] = target[index, axis]
            count, index = count + 1, index + len(target) // _SAMPLES
        index += 1
    spread_m = 0.0
    for axis in range(axes):
        spread_m = max(spread_m, samples[axis, max(count - 1, 0)] - samples[axis, 0])
    for _ in range(_MAX_HALVINGS):
        voxel_m /= 2 if 0 < spread_m < _MIN_SPREAD * voxel_m else 1
    grid_from_target = np.zeros((3, 4))
    for axis in range(3):
        grid_from_target[axis, axis] = 1 / voxel_m
    for axis in range(axes):
        # The odd fraction keeps walls at round coordinates off the voxels' faces.
        grid_from_target[axis, 3] = 0.37 - np.floor(samples[axis, count // 2] / voxel_m)
    return grid_from_target


@helper
def _sum_voxels(
    points: np.ndarray, stride: int | np.int64, grid_from_cloud: np.ndarray, sums: np.ndarray
) -> int:
    """Add x, y, z and 1 to the row of each point's voxel, from row 1 on. Returns the rows used, or -1."""
    bits = 2
    while 1 << bits < 4 * len(sums):
        bits += 1
    table, keys = np.zeros(1 << bits, np.uint32), np.empty(len(sums), np.uint64)
    shift, mask, used = np.uint64(64 - bits), np.uint64(len(table) - 1), np.uint64(0)
    m, solid = grid_from_cloud, points.shape[1] == 3
    xx, xy, xz, x0, yx, yy, yz, y0 = m[0, 0], m[0, 1], m[0, 2], m[0, 3], m[1, 0], m[1, 1], m[1, 2], m[1, 3]
    zx, zy, zz, z0 = m[2, 0], m[2, 1], m[2, 2], m[2, 3]
    for step in range((len(points) + stride - 1) // stride):
        index = np.uint64(step * stride)
        a, b, c = points[index, 0], points[index, 1], points[index, 2] if solid else 0.0
        x, y, z = xx * a + xy * b + x0, yx * a + yy * b + y0, 0.0
        if solid:
            x, y, z = x + xz * c, y + yz * c, zx * a + zy * b + zz * c + z0
        if not (abs(x) + abs(y) + abs(z) < REACH and abs(a) + abs(b) + abs(c) > 0):
            continue
        key = np.uint64(int(x + REACH) | int(y + REACH) << _BITS | int(z + REACH) << 2 * _BITS)
        slot = key * np.uint64(0x9E3779B97F4A7C15) >> shift
        keys[0] = key  # so an empty slot ends the probing too, with no second branch to mispredict
        while keys[table[slot]] != key:
            slot = (slot + np.uint64(1)) & mask
        fresh = np.uint64(table[slot] == 0)
        used += fresh
        if used == np.uint64(len(sums)):
            return -1
        row = np.uint64(table[slot]) + fresh * used
        table[slot], keys[row] = row, key
        sums[row, 0] += x
        sums[row, 1] += y
        sums[row, 2] += z
        sums[row, 3] += 1.0
    return int(np.int64(used))


@helper
def _z_order(cells: np.ndarray) -> np.ndarray:
    """The cells along a Morton curve, by a radix sort that takes three bits of each axis at a time."""
    count, spread = cells.shape[1], (0, 1, 8, 9, 64, 65, 72, 73)
    places, highest = np.empty((3, count), np.int32), 0
    for axis in range(3):
        low = math.inf
        for index in range(count):
            low = min(low, cells[axis, index])
        for index in range(count):
            places[axis, index] = int(cells[axis, index] - low)
            highest |= places[axis, index]
    order, spare, digits = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int32)
    for index in range(count):
        order[index] = index
    shift = 0
    while highest >> shift:
        starts = np.zeros(513, np.uint32)
        for index in range(count):
            digits[index] = 0
            for axis in range(3):
                digits[index] |= spread[places[axis, index] >> shift & 7] << axis
            starts[digits[index] + 1] += 1
        for digit in range(512):
            starts[digit + 1] += starts[digit]
        for index in range(count):
            digit = digits[order[index]]
            spare[starts[digit]] = order[index]
            starts[digit] += 1
        order, spare, shift = spare, order, shift + 3
    ordered = np.empty((4, count))
    for row in range(4):
        for index in range(count):
            ordered[row, index] = cells[row, order[index]]
    return ordered


@helper
def centroids(
    points: np.ndarray, stride: int | np.int64, grid_from_cloud: np.ndarray, most: int
) -> np.ndarray:
    """Rows of x, y, z and the number of points, for up to `most` of the grid's unit voxels.

    It reads every `stride`th point, but none that is all zero, which sensors give for no return, or
    that lies beyond REACH.
    """
    capacity, used = min(len(points), _FIRST_CAPACITY), -1
    while True:
        sums = np.zeros((capacity + 1, 4))
        used = _sum_voxels(points, stride, grid_from_cloud, sums)
        if used >= 0:
            break
        capacity = min(len(points), 8 * capacity)
    count = min(used, most)
    cells, pace = np.empty((4, count)), used / max(count, 1)
    for index in range(count):
        row = np.uint64(1 + int(index * pace))
        share = 1 / sums[row, 3]
        cells[0, index], cells[1, index] = sums[row, 0] * share, sums[row, 1] * share
        cells[2, index], cells[3, index] = sums[row, 2] * share, sums[row, 3]
    return _z_order(cells) if used >= _SORT_FROM else cells
