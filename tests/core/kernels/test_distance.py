import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt
from zenrig.core.kernels.distance import cells_to_nearest


@given(st.integers(0, 2**32), st.integers(1, 80), st.integers(1, 80), st.sampled_from([0, 0.002, 0.05, 0.7]))
def test_distances_equal_scipys_to_the_bit(seed, rows, columns, share):
    rng = np.random.default_rng(seed)
    marked = rng.random((rows, columns)) < share
    marked[rng.integers(rows), rng.integers(columns)] = True
    assert np.array_equal(cells_to_nearest(marked), distance_transform_edt(~marked).astype(np.float32))


def test_with_nothing_marked_every_cell_is_farther_than_the_grid_is_wide():
    assert cells_to_nearest(np.zeros((3, 40), bool)).min() > 40
