"""Vegetation cut into patches: a patch is what one cluster has in one square of a lattice."""

from typing import Annotated

import cv2
import numpy as np

from .jit import array, kernel

Ids = Annotated[np.ndarray, array(np.int32, 2)]
Bytes = Annotated[np.ndarray, array(np.uint8, 2)]
OutIds = Annotated[np.ndarray, array(np.int32, 2, writable=True)]
Indices = Annotated[np.ndarray, array(np.int32, 1)]
OutIndices = Annotated[np.ndarray, array(np.int32, 1, writable=True)]
_OutBytes = Annotated[np.ndarray, array(np.uint8, 2, writable=True)]

SIDE_PX = 8
# The columns of a survey.
AREA, U, V, DEPTH, LEFT, TOP, RIGHT, BOTTOM = range(8)
# The columns of a patch's place.
ROW, COLUMN, CLUSTER = range(3)


def depths(ids: np.ndarray) -> np.ndarray:
    """How many steps along rows and columns each pixel lies from the soil or the frame, up to 255."""
    steps = np.multiply(ids >= 0, np.uint8(255), order="C")
    for _ in range(2):  # sweeps along columns suit vector registers, so the image is turned for the rows
        _sweep(steps)
        steps = cv2.transpose(steps)
    return steps


def survey(ids: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray:
    """For each id below `count`: its area, its deepest pixel with that depth, and its box."""
    if ids.shape != steps.shape:
        raise ValueError("the ids and the depths differ in shape")
    table = np.zeros((count, 8), np.int32)
    _survey(np.ascontiguousarray(ids, np.int32), steps, table)
    return table


def cut(cluster_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's patch or -1, and each patch's place. Patches are in the order of the lattice's rows."""
    patch_ids = np.full(cluster_ids.shape, -1, np.int32)
    places = np.empty((np.count_nonzero(cluster_ids >= 0), 3), np.int32)
    count = _cut(np.ascontiguousarray(cluster_ids, np.int32), patch_ids, places)
    return patch_ids, places[:count].copy()


def link(places: np.ndarray) -> np.ndarray:
    """For each patch, its cluster's patches in the 3 x 3 squares round it, or -1."""
    neighbours = np.full((len(places), 9), -1, np.int32)
    _link(places, neighbours)
    return neighbours


def renumbered(ids: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Each pixel's id looked up in `numbers`, or -1 where it has none."""
    new_ids = np.empty(ids.shape, np.int32)
    _look_up(np.ascontiguousarray(ids, np.int32).ravel(), numbers.astype(np.int32), new_ids.ravel())
    return new_ids


@kernel
def _look_up(ids: Indices, numbers: Indices, new_ids: OutIndices) -> None:
    for at in range(len(ids)):
        new_ids[at] = numbers[ids[at]] if 0 <= ids[at] < len(numbers) else -1


@kernel
def _sweep(steps: _OutBytes) -> None:
    height, width = steps.shape
    reach, one, far = np.empty(width, np.uint8), np.uint8(1), np.uint8(254)
    for first, end, way in ((0, height, 1), (height - 1, -1, -1)):
        for u in range(width):
            reach[u] = one
        for v in range(first, end, way):
            line = steps[v]
            for u in range(width):
                line[u] = min(line[u], reach[u])
            for u in range(width):
                reach[u] = min(line[u], far) + one


@kernel
def _survey(ids: Ids, steps: Bytes, table: OutIds) -> None:
    height, width = ids.shape
    for v in range(height):
        u = 0
        while u < width:
            index, first, deepest = ids[v, u], u, u
            while u < width and ids[v, u] == index:
                if steps[v, u] > steps[v, deepest]:
                    deepest = u
                u += 1
            if not 0 <= index < len(table):
                continue
            if table[index, AREA] == 0:
                table[index, LEFT], table[index, TOP], table[index, DEPTH] = first, v, -1
            table[index, AREA] += u - first
            table[index, LEFT] = min(table[index, LEFT], first)
            table[index, RIGHT], table[index, BOTTOM] = max(table[index, RIGHT], u), v + 1
            if steps[v, deepest] > table[index, DEPTH]:
                table[index, U], table[index, V], table[index, DEPTH] = deepest, v, steps[v, deepest]


@kernel
def _cut(cluster_ids: Ids, patch_ids: OutIds, places: OutIds) -> int:
    height, width = cluster_ids.shape
    count = 0
    for top in range(0, height, SIDE_PX):
        for left in range(0, width, SIDE_PX):
            first, patch, current = count, -1, -1
            for v in range(top, min(top + SIDE_PX, height)):
                for u in range(left, min(left + SIDE_PX, width)):
                    cluster = cluster_ids[v, u]
                    if cluster < 0:
                        continue
                    if cluster != current:
                        patch, current = first, cluster
                        while patch < count and places[patch, CLUSTER] != cluster:
                            patch += 1
                        if patch == count:
                            places[patch, ROW], places[patch, COLUMN] = top // SIDE_PX, left // SIDE_PX
                            places[patch, CLUSTER] = cluster
                            count += 1
                    patch_ids[v, u] = patch
    return count


@kernel
def _link(places: Ids, neighbours: OutIds) -> None:
    """Places are sorted, so the patches of the rows above, beside and below are found by three cursors."""
    count = len(places)
    for rise in range(-1, 2):
        start = 0
        for patch in range(count):
            row, column = places[patch, ROW] + rise, places[patch, COLUMN]
            while start < count and (places[start, ROW], places[start, COLUMN]) < (row, column - 1):
                start += 1
            other = start
            while other < count and places[other, ROW] == row and places[other, COLUMN] <= column + 1:
                if places[other, CLUSTER] == places[patch, CLUSTER]:
                    neighbours[patch, 3 * rise + places[other, COLUMN] - column + 4] = other
                other += 1
