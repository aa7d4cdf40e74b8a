"""A network with one hidden layer. Its sums run in a fixed order, which a matrix library does not promise."""

from typing import Annotated

import numpy as np

from .jit import Field, array, kernel

_Row = Annotated[np.ndarray, array(np.float32, 1)]
_OutRow = Annotated[np.ndarray, array(np.float32, 1, writable=True)]
_OutField = Annotated[np.ndarray, array(np.float32, 2, writable=True)]


def forward(inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """max(inputs @ weights + biases, 0) @ outputs.T, in float32."""
    if inputs.shape[1] != len(weights) or not weights.shape[1] == len(biases) == outputs.shape[1]:
        raise ValueError("the network's layers do not fit each other or the inputs")
    if len(weights) % 4:
        raise ValueError("the number of inputs must be a multiple of four")
    results = np.empty((len(inputs), len(outputs)), np.float32)
    _forward(inputs, weights, biases, outputs, np.empty(len(biases), np.float32), results)
    return results


@kernel
def _forward(
    inputs: Field, weights: Field, biases: _Row, outputs: Field, hidden: _OutRow, results: _OutField
) -> None:
    count, width = weights.shape
    for row in range(len(inputs)):
        for unit in range(width):
            hidden[unit] = biases[unit]
        for at in range(0, count, 4):  # four at a time, which spares most loads and stores of the sums
            a, b, c, d = inputs[row, at], inputs[row, at + 1], inputs[row, at + 2], inputs[row, at + 3]
            for_a, for_b, for_c, for_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for unit in range(width):
                hidden[unit] += (a * for_a[unit] + b * for_b[unit]) + (c * for_c[unit] + d * for_d[unit])
        for output in range(len(outputs)):
            total = np.float32(0)
            for unit in range(width):
                total += max(hidden[unit], np.float32(0)) * outputs[output, unit]
            results[row, output] = total
