"""A network with one hidden layer. Its sums run in a fixed order, which a matrix library does not promise."""

from typing import Annotated

import numpy as np

from .jit import Field, array, kernel

_Row = Annotated[np.ndarray, array(np.float32, 1)]
_OutRow = Annotated[np.ndarray, array(np.float32, 1, writable=True)]


def forward(inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """max(inputs @ weights + biases, 0) @ outputs, in float32."""
    if inputs.shape[1] != len(weights) or not weights.shape[1] == len(biases) == len(outputs):
        raise ValueError("the network's layers do not fit each other or the inputs")
    results = np.empty(len(inputs), np.float32)
    _forward(inputs, weights, biases, outputs, np.empty(len(biases), np.float32), results)
    return results


@kernel
def _forward(
    inputs: Field, weights: Field, biases: _Row, outputs: _Row, hidden: _OutRow, results: _OutRow
) -> None:
    count, width = weights.shape
    for row in range(len(inputs)):
        for unit in range(width):
            hidden[unit] = biases[unit]
        for at in range(count):
            value = inputs[row, at]
            for unit in range(width):
                hidden[unit] += value * weights[at, unit]
        total = np.float32(0)
        for unit in range(width):
            total += max(hidden[unit], np.float32(0)) * outputs[unit]
        results[row] = total
