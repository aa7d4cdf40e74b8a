import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from zenrig.core.errors import ConfigError
from zenrig.core.kernels.astar import Search, astar


def cheapest_by_dijkstra(blocked, start, goal, costs):
    index, walled = np.arange(blocked.size).reshape(blocked.shape), np.pad(blocked, 1, constant_values=True)
    edges = [
        (
            costs[row + down, column + across] * math.hypot(down, across),
            index[row, column],
            index[row + down, column + across],
        )
        for row, column in np.argwhere(~blocked)
        for down in (-1, 0, 1)
        for across in (-1, 0, 1)
        if not walled[np.ix_((row + 1, row + 1 + down), (column + 1, column + 1 + across))].any()
    ]
    lengths, sources, targets = zip(*edges, strict=True)
    graph = coo_array((lengths, (sources, targets)), shape=(blocked.size,) * 2)
    return dijkstra(graph, indices=index[start])[index[goal]]


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.15, 0.35]), st.sampled_from([None, 1.01, 10.0, 1e4]))
def test_routes_are_legal_and_as_cheap_as_dijkstras(seed, density, cost_ratio):
    rng = np.random.default_rng(seed)
    blocked = rng.random(rng.integers(1, 16, 2)) < density
    start, goal = (tuple(rng.integers(blocked.shape)) for _ in range(2))
    blocked[start] = blocked[goal] = False
    costs = 0.3 * (cost_ratio or 1.0) ** rng.random(blocked.shape)
    route = astar(blocked, start, goal, costs if cost_ratio else None)
    expected = cheapest_by_dijkstra(blocked, start, goal, costs)
    if expected == math.inf:
        assert route.shape == (0, 2)
        return
    steps = np.diff(route, axis=0)
    assert (tuple(route[0]), tuple(route[-1])) == (start, goal)
    assert (np.abs(steps).max(axis=1) == 1).all()
    assert not (blocked[tuple(route.T)].any() or blocked[route[1:, 0], route[:-1, 1]].any())
    assert not blocked[route[:-1, 0], route[1:, 1]].any()
    assert np.hypot(*steps.T) @ costs[tuple(route[1:].T)] == pytest.approx(expected, rel=2e-5)


def test_a_search_in_slices_finds_the_same_route():
    blocked = np.random.default_rng(1).random((300, 300)) < 0.2
    blocked[:3, :3] = blocked[-3:, -3:] = False
    search, slices = Search(np.pad(~blocked, 1).view(np.uint8), (0, 0), (299, 299), 1, 1), 1
    while not search.advance(500):
        slices += 1
    assert slices > 5
    assert len(search.route()) > 300
    assert np.array_equal(search.route(), astar(blocked, (0, 0), (299, 299)))


def test_lists_and_strided_arrays_work_and_an_infinite_cost_blocks():
    assert astar([[0, 1], [0, 0]], [0, 0], [1, 1]).tolist() == [[0, 0], [1, 0], [1, 1]]
    costs = np.array([[1, np.inf], [1, 1]], np.float32).T
    assert astar(np.zeros((4, 4))[::2, ::2], (0, 0), (1, 1), costs).tolist() == [[0, 0], [0, 1], [1, 1]]


def test_a_blocked_end_has_no_route():
    assert len(astar([[1, 0]], (0, 0), (0, 1))) == len(astar([[0, 1]], (0, 0), (0, 1))) == 0


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"blocked": [0, 0]}, "2D"),
        ({"blocked": np.zeros((0, 3))}, "2D"),
        ({"blocked": [[0, 0], [0]]}, "rectangular"),
        ({"blocked": [[0, np.nan]]}, "NaN"),
        ({"start": (0, -1)}, "start .* outside"),
        ({"goal": (0.5, 1)}, "goal .* whole numbers"),
        ({"goal": 1}, "goal .* whole numbers"),
        ({"costs": [[1, 1, 1]]}, "shape"),
        ({"costs": [[1, 0]]}, "positive"),
        ({"costs": [[1, -np.inf]]}, "positive"),
        ({"costs": [[1, 1e9]]}, "factor"),
    ],
)
def test_bad_arguments_are_named(changes, complaint):
    with pytest.raises(ConfigError, match=complaint):
        astar(**{"blocked": [[0, 0]], "start": (0, 0), "goal": (0, 1)} | changes)
