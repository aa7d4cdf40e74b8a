"""Values of patches gathered over their surroundings. Places and neighbours come from `patches`."""

from typing import Annotated

import numpy as np

from .jit import Field, array, kernel
from .leaves import OutField
from .patches import COLUMN, ROW, Ids, Indices, OutIndices

_Integral = Annotated[np.ndarray, array(np.float64, 3, writable=True)]
_Sums = Annotated[np.ndarray, array(np.float32, 3, writable=True)]


def with_neighbours(values: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Sums over the patches that touch each one. Repeated, it follows a plant and skips those beside it."""
    if len(values) != len(neighbours):
        raise ValueError("there must be one row of values for each patch")
    sums = np.zeros(values.shape, np.float32)
    _gather(np.ascontiguousarray(values, np.float32), neighbours, sums)
    return sums


def within_squares(values: np.ndarray, places: np.ndarray, radii: tuple[int, ...]) -> np.ndarray:
    """For each radius, sums over the patches of any plant that lie within so many rows and columns."""
    if len(values) != len(places) or places.min(initial=0) < 0 or min(radii) < 0:
        raise ValueError("there must be one row of values for each patch, and no place or radius below zero")
    rows, columns = places[:, ROW].max(initial=0), places[:, COLUMN].max(initial=0)
    integral = np.zeros((rows + 2, columns + 2, values.shape[1]))
    sums = np.empty((len(radii), *values.shape), np.float32)
    _boxes(np.ascontiguousarray(values, np.float32), places, np.array(radii, np.int32), integral, sums)
    return sums


def by_owner(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Row i sums the values whose owner is i."""
    if len(values) != len(owners) or owners.min(initial=0) < 0:
        raise ValueError("each row of values needs an owner")
    sums = np.zeros((owners.max(initial=-1) + 1, values.shape[1]), np.float32)
    _scatter(np.ascontiguousarray(values, np.float32), np.ascontiguousarray(owners, np.int32), sums)
    return sums


def components(kinds: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the sets of touching patches of one kind."""
    if len(kinds) != len(neighbours):
        raise ValueError("there must be one kind for each patch")
    numbers = np.full(len(kinds), -1, np.int32)
    _flood(np.ascontiguousarray(kinds, np.int32), neighbours, np.empty_like(numbers), numbers)
    return numbers


@kernel
def _gather(values: Field, neighbours: Ids, sums: OutField) -> None:
    for patch in range(len(values)):
        for slot in range(neighbours.shape[1]):
            other = np.uint32(neighbours[patch, slot])
            if other < len(values):
                for channel in range(values.shape[1]):
                    sums[patch, channel] += values[other, channel]


@kernel
def _scatter(values: Field, owners: Indices, sums: OutField) -> None:
    for patch in range(len(values)):
        owner = owners[patch]
        for channel in range(values.shape[1]):
            sums[owner, channel] += values[patch, channel]


@kernel
def _boxes(values: Field, places: Ids, radii: Indices, integral: _Integral, sums: _Sums) -> None:
    rows, columns, channels = integral.shape
    for patch in range(len(values)):
        row, column = places[patch, ROW] + 1, places[patch, COLUMN] + 1
        for channel in range(channels):
            integral[row, column, channel] += values[patch, channel]
    line = np.empty(channels)
    for row in range(1, rows):
        line[:] = 0
        for column in range(1, columns):
            here, above = integral[row, column], integral[row - 1, column]
            for channel in range(channels):
                line[channel] += here[channel]
                here[channel] = line[channel] + above[channel]
    for size in range(len(radii)):
        for patch in range(len(values)):
            row, column, radius = places[patch, ROW], places[patch, COLUMN], radii[size]
            top, bottom = max(row - radius, 0), min(row + radius + 1, rows - 1)
            left, right = max(column - radius, 0), min(column + radius + 1, columns - 1)
            for channel in range(channels):
                lower = integral[bottom, right, channel] - integral[bottom, left, channel]
                upper = integral[top, right, channel] - integral[top, left, channel]
                sums[size, patch, channel] = lower - upper


@kernel
def _flood(kinds: Indices, neighbours: Ids, stack: OutIndices, numbers: OutIndices) -> None:
    count = 0
    for seed in range(len(kinds)):
        if numbers[seed] >= 0:
            continue
        numbers[seed], stack[0], height = count, seed, 1
        while height:
            height -= 1
            patch = stack[height]
            for slot in range(neighbours.shape[1]):
                other = neighbours[patch, slot]
                if 0 <= other < len(kinds) and numbers[other] < 0 and kinds[other] == kinds[seed]:
                    numbers[other], stack[height] = count, other
                    height += 1
        count += 1
