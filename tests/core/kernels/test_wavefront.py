from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra
from zenrig.core.kernels import wavefront


def lengths_from(passable, start):
    slices = wavefront.cells_from(passable, start)
    with patch.object(wavefront, "CELLS_PER_SLICE", 5):
        try:
            while True:
                next(slices)
        except StopIteration as finished:
            return finished.value


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 12), st.integers(1, 12), st.floats(0, 0.6), st.integers(0, 2**32))
def test_the_lengths_are_those_of_scipys_dijkstra(rows, columns, blocked, seed):
    rng = np.random.default_rng(seed)
    passable, start = rng.random((rows, columns)) >= blocked, (rng.integers(rows), rng.integers(columns))
    passable[start] = True
    row, column = (axis.ravel() for axis in np.indices(passable.shape))
    down, across = np.abs(row[:, None] - row), np.abs(column[:, None] - column)
    corners = passable[row[:, None], column]
    linked = (np.maximum(down, across) == 1) & passable.ravel() & corners & corners.T
    expected = dijkstra(linked * (0.5 + 0.5 * (down + across)), indices=start[0] * columns + start[1])
    assert np.array_equal(lengths_from(passable, start).ravel(), expected)


def test_a_start_off_the_grid_is_refused():
    with pytest.raises(ValueError, match="not a cell"):
        lengths_from(np.ones((2, 2), bool), (-1, 0))
