import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from zenrig.core.kernels.neighbours import LINE_NEIGHBOURS, PLANE_NEIGHBOURS, bound, search, searchable


@numba.njit
def neighbours(cells, queries, axes, ranks, reach):
    points, count = searchable(cells), cells.shape[1]
    return search(points, count, bound(points, count), searchable(queries), axes, ranks, reach)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from(((2, 1), (3, 1), (2, LINE_NEIGHBOURS), (3, PLANE_NEIGHBOURS))),
    st.integers(1, 1500),
    st.floats(0.05, 5),
)
def test_neighbours_equal_scipys(kind, count, reach):
    (axes, ranks), rng = kind, np.random.default_rng(count)
    cells, queries = (rng.normal(size=(3, size)) * [[1], [1], [axes - 2]] for size in (count, 50))
    cells = np.ascontiguousarray(cells[:, cells[0].argsort()])
    squares, nearest = neighbours(cells, queries, axes, ranks, reach)
    distances, indices = KDTree(cells.T).query(queries.T, range(1, ranks + 1), distance_upper_bound=reach)
    assert (np.where(indices == count, -1, indices) == nearest[:, :50].T).all()
    assert np.sqrt(squares[:, :50].T) == pytest.approx(np.minimum(distances, reach), abs=1e-5)
