"""A network with one hidden layer. Its sums run in a fixed order, which a matrix library does not promise."""

from typing import Annotated

import numpy as np

from .jit import Field, array, kernel

_Row = Annotated[np.ndarray, array(np.float32, 1)]
_OutField = Annotated[np.ndarray, array(np.float32, 2, writable=True)]

_LANES = 64  # rows that are worked on side by side
_BATCH = 14  # inputs added to a unit at once, which spares most loads and stores of its sum


def forward(inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """max(inputs @ weights + biases, 0) @ outputs.T, in float32."""
    if inputs.shape[1] != len(weights) or not weights.shape[1] == len(biases) == outputs.shape[1]:
        raise ValueError("the network's layers do not fit each other or the inputs")
    results = np.empty((len(inputs), len(outputs)), np.float32)
    _forward(inputs, weights, biases, outputs, results)
    return results


@kernel
def _forward(inputs: Field, weights: Field, biases: _Row, outputs: Field, results: _OutField) -> None:
    count, width = weights.shape
    batches, zero = (count + _BATCH - 1) // _BATCH, np.float32(0)
    values, factors = (
        np.zeros(batches * _BATCH * _LANES, np.float32),
        np.zeros((width, batches * _BATCH), np.float32),
    )
    hidden, totals = np.empty((width, _LANES), np.float32), np.empty(_LANES, np.float32)
    for unit in range(width):
        for at in range(count):
            factors[unit, at] = weights[at, unit]
    for first in range(0, len(inputs), _LANES):
        rows = inputs[first : first + _LANES]
        for lane in range(len(rows)):
            for at in range(count):
                values[at * _LANES + lane] = rows[lane, at]
        for batch in range(batches):
            for unit in range(width):
                for lane in range(_LANES):
                    total = hidden[unit, lane] if batch else biases[unit]
                    for step in range(_BATCH):
                        at = np.uint64(batch * _BATCH + step)
                        total += factors[unit, at] * values[at * np.uint64(_LANES) + np.uint64(lane)]
                    hidden[unit, lane] = total
        for output in range(len(outputs)):
            totals[:] = zero
            for unit in range(width):
                for lane in range(_LANES):
                    totals[lane] += max(hidden[unit, lane], zero) * outputs[output, unit]
            for lane in range(len(rows)):
                results[first + lane, output] = totals[lane]
