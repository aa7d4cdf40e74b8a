import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grid_routes import cheapest_by_dijkstra, cost_of
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.kernels.astar import astar
from zenrig.core.kernels.astar_costs import Search

seeds = st.integers(0, 10**6)
sides = st.sampled_from([1, 2, 7, 8, 15, 40, 63, 64, 65, 128, 150])  # bits are packed 64 to a word
densities = st.sampled_from([0.0, 0.01, 0.15, 0.35])


def assert_optimal(rng, blocked, costs=None):
    start = tuple(rng.integers(blocked.shape))
    blocked[start] = False
    least = cheapest_by_dijkstra(blocked, start, costs)
    for goal in (start, (0, 0), np.subtract(blocked.shape, 1), *rng.integers(blocked.shape, size=(6, 2))):
        route = astar(blocked, start, goal, costs)
        assert cost_of(route, blocked, start, goal, costs) == pytest.approx(least[tuple(goal)], rel=1e-8)


@given(seeds, sides, sides, densities, st.sampled_from([1, 5]))
def test_routes_are_legal_and_as_short_as_dijkstras(seed, rows, columns, density, grain):
    rng = np.random.default_rng(seed)
    blocks = rng.random((rows, columns)) < density
    assert_optimal(rng, blocks.repeat(grain, 0).repeat(grain, 1)[:rows, :columns])


@given(seeds, sides, sides, densities, st.sampled_from([1.0, 1.01, 10.0, 1e3, 9e5]), st.sampled_from("fd"))
def test_routes_with_costs_are_as_cheap_as_dijkstras(seed, rows, columns, density, ratio, dtype):
    rng = np.random.default_rng(seed)
    costs = (0.3 * ratio ** rng.random((rows, columns))).astype(dtype)
    assert_optimal(rng, rng.random((rows, columns)) < density, costs)


@given(seeds, sides, sides, densities, st.booleans())
def test_solid_margins_round_a_map_change_no_route(seed, rows, columns, density, with_costs):
    rng = np.random.default_rng(seed)
    blocked, costs = rng.random((rows, columns)) < density, rng.uniform(1, 9, (rows, columns))
    ends, margins = rng.integers(blocked.shape, size=(2, 2)), rng.integers(70, size=(2, 2))
    wide, ends_in_wide = np.pad(blocked, margins, constant_values=True), ends + margins[:, 0]
    wide_costs = np.pad(costs, margins) if with_costs else None
    route = astar(wide, *ends_in_wide, wide_costs) - margins[:, 0]
    costs = costs if with_costs else None
    least = math.inf if blocked[tuple(ends[0])] else cheapest_by_dijkstra(blocked, ends[0], costs)[*ends[1]]
    assert cost_of(route, blocked, *ends, costs) == pytest.approx(least, rel=1e-8)


def test_a_cell_may_mix_kinds_of_integer():
    assert astar([[0, 0]], (np.uint64(0), 0), (np.int8(0), np.uint64(1))).tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("with_costs", [False, True])
def test_a_wide_frontier_outgrows_the_first_queue(with_costs):
    rng = np.random.default_rng(2)
    assert_optimal(rng, rng.random((600, 600)) < 0.1, rng.uniform(1, 9, (600, 600)) if with_costs else None)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, ">f8"])
def test_any_kind_of_number_serves_as_a_cost(dtype):
    rng = np.random.default_rng(3)
    assert_optimal(rng, rng.random((30, 20)) < 0.1, rng.integers(1, 255, (20, 30)).astype(dtype).T)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_scale_of_the_costs_does_not_matter(scale):
    costs = np.array([[1, 9, 1], [1, 2, 1]]) * scale
    assert astar(np.zeros((2, 3)), (0, 0), (0, 2), costs).tolist() == [[0, 0], [1, 1], [0, 2]]


def test_a_blocked_cells_cost_does_not_matter():
    assert len(astar([[0, 0, 1, 1]], (0, 0), (0, 1), [[1, 2, -1, 1e30]])) == 2


def test_a_search_in_slices_finds_the_same_route():
    rng = np.random.default_rng(1)
    blocked, costs = rng.random((300, 300)) < 0.2, rng.integers(1, 9, (300, 300), np.uint8)
    blocked[:3, :3] = blocked[-3:, -3:] = False
    search, slices = Search(np.pad(costs * ~blocked, 1), (0, 0), (299, 299), 1, 8), 1
    while not search.advance(500):
        slices += 1
    assert slices > 50
    assert len(search.route()) > 300
    assert np.array_equal(search.route(), astar(blocked, (0, 0), (299, 299), costs))


@pytest.mark.parametrize(("spread", "most_expanded"), [(0.0, 50_000), (1e-5, 150_000), (1e-3, 150_000)])
def test_equal_and_nearly_equal_costs_cause_little_work(spread, most_expanded):
    costs = 1 + spread * np.random.default_rng(5).random((600, 600))
    search = Search(np.pad(np.ones((600, 600), np.uint8), 1), (0, 0), (599, 300), 1, 1.001, costs)
    assert any(search.advance(1000) for _ in range(most_expanded // 1000))


def test_threads_get_the_same_routes_from_a_read_only_grid():
    blocked = np.random.default_rng(4).random((90, 70)).T < 0.1
    blocked.flags.writeable = False
    ends = np.argwhere(~blocked)[::100]
    with ThreadPoolExecutor(4) as pool:
        routes = list(pool.map(lambda end: astar(blocked, ends[0], end), ends))
    for end, route in zip(ends, routes, strict=True):
        assert np.array_equal(route, astar(blocked.copy(), ends[0], end))


def test_lists_and_strided_arrays_work_and_an_infinite_cost_blocks():
    assert astar([[0, 1], [0, 0]], [0, 0], [1, 1]).tolist() == [[0, 0], [1, 0], [1, 1]]
    costs = np.array([[1, np.inf], [1, 1]], np.float32).T
    assert astar(np.zeros((4, 4))[::2, ::2], (0, 0), (1, 1), costs).tolist() == [[0, 0], [0, 1], [1, 1]]


def test_a_blocked_end_has_no_route():
    assert len(astar([[1, 0]], (0, 0), (0, 1))) == len(astar([[0, 1]], (0, 0), (0, 1))) == 0
    assert astar([[0]], (0, 0), (0, 0), [[math.inf]]).shape == (0, 2)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"blocked": [0, 0]}, "2D"),
        ({"blocked": np.zeros((0, 3))}, "2D"),
        ({"blocked": [[0, 0], [0]]}, "rectangular"),
        ({"blocked": [[0, np.nan]]}, "NaN"),
        ({"blocked": [[0, math.inf]]}, "blocked .* infinity"),
        ({"start": (0, -1)}, "start .* outside"),
        ({"goal": (0.5, 1)}, "goal .* whole numbers"),
        ({"goal": 1}, "goal .* whole numbers"),
        ({"costs": [[1, 1, 1]]}, "shape"),
        ({"costs": [[1, math.nan]]}, "costs .* NaN"),
        ({"costs": np.float32([[1, -math.nan]]), "blocked": [[0, 1]]}, "costs .* NaN"),
        ({"costs": [[1e-300, 1e300]]}, "factor"),
        ({"costs": [[1, 0]]}, "positive"),
        ({"costs": [[1, -np.inf]]}, "positive"),
        ({"costs": [[1, 1e9]]}, "factor"),
    ],
)
def test_bad_arguments_are_named(changes, complaint):
    with pytest.raises(ConfigError, match=complaint):
        astar(**{"blocked": [[0, 0]], "start": (0, 0), "goal": (0, 1)} | changes)
