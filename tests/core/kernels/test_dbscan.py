import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from zenrig.core.errors import ConfigError
from zenrig.core.kernels.dbscan import dbscan

AXES = st.sampled_from([1, 2, 3])
SEEDS = st.integers(0, 2**32)


def assert_as_scikit_learn(points, eps, min_samples=5):
    """Its brute force, the default for a few points, rounds distances differently from its tree."""
    expected = DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree").fit_predict(points)
    labels = dbscan(points, eps, min_samples)
    np.testing.assert_array_equal(labels, expected)
    return labels


def blobs(rng, count, axes):
    centres, spreads = rng.uniform(0, 20, (8, axes)), rng.uniform(0.05, 1.5, (8, 1))
    which = rng.integers(8, size=count)
    points = centres[which] + spreads[which] * rng.normal(size=(count, axes))
    points[::7] = rng.uniform(0, 20, points[::7].shape)
    return points


@settings(max_examples=200)
@given(SEEDS, AXES, st.integers(1, 1500), st.floats(0.02, 4), st.sampled_from([1, 2, 3, 5, 10, 17, 60, 200]))
def test_blobs_get_scikit_learns_labels(seed, axes, count, eps, min_samples):
    assert_as_scikit_learn(blobs(np.random.default_rng(seed), count, axes), eps, min_samples)


@settings(max_examples=200)
@given(
    SEEDS,
    AXES,
    st.integers(1, 800),
    st.integers(1, 50),
    st.sampled_from([1, 2**0.5, 2, 3, 5]),
    st.integers(1, 12),
)
def test_ties_and_duplicates_on_a_pixel_grid_get_scikit_learns_labels(seed, axes, count, width, eps, least):
    assert_as_scikit_learn(np.random.default_rng(seed).integers(width, size=(count, axes)), eps, least)


@given(
    SEEDS, AXES, st.lists(st.sampled_from([0, 1e3, 1.5e4, -1.5e4, 1e6, -1e9, 1e12, -1e15, 1e100]), min_size=1)
)
def test_groups_may_lie_any_distance_apart(seed, axes, offsets):
    rng = np.random.default_rng(seed)
    groups = [blobs(rng, 120, axes) + offset * rng.integers(2, size=axes) for offset in offsets[:6]]
    assert_as_scikit_learn(rng.permutation(np.concatenate(groups)), 0.7, 4)


@pytest.mark.parametrize("axes", [2, 3])
def test_a_chain_stays_whole_where_the_space_round_far_outliers_is_squeezed(axes):
    chain = np.outer(np.arange(100_000), np.ones(axes)) * 0.999 / axes**0.5
    labels = dbscan(np.vstack((chain, np.full(axes, 1e15), np.full(axes, -1e15))), 1, 3)
    assert (labels[:-2] == 0).all()
    assert (labels[-2:] == -1).all()


@settings(max_examples=30)
@given(SEEDS, st.sampled_from([2, 3]), st.floats(0.9, 1.25), st.sampled_from([1, 5, 1260]))
def test_crowded_cells_that_barely_touch_get_scikit_learns_labels(seed, axes, gap, min_samples):
    rng = np.random.default_rng(seed)
    direction = rng.normal(size=axes)
    points = rng.uniform(-0.1, 0.1, (2500, axes)).round(rng.integers(1, 5))
    points[::2] += direction / np.linalg.norm(direction) * (gap + 0.1)
    assert_as_scikit_learn(points, 1, min_samples)


@pytest.mark.parametrize("bridged", [False, True])
def test_one_pair_among_billions_decides_whether_two_crowds_join(bridged):
    along = np.linspace(0, 0.3, 100_000)
    line = np.column_stack((along, along))
    other = line + np.array((1, -1)) * (1 + 1e-4) / 2**0.5
    if bridged:
        other[61_234] += -1.01e-4 / 2**0.5, 1.01e-4 / 2**0.5
    np.testing.assert_array_equal(dbscan(np.vstack((line, other)), 1), np.repeat([0, not bridged], len(line)))


def test_a_border_point_joins_the_cluster_whose_core_comes_first():
    left, border, right = [[0], [-0.5], [-0.6], [-0.7]], [[1]], [[2], [2.5], [2.6], [2.7]]
    assert dbscan(border + right + left, 1, 4).tolist() == [0] * 5 + [1] * 4
    assert dbscan(left + right + border, 1, 4).tolist() == [0] * 4 + [1] * 4 + [0]


def test_five_points_make_a_cluster_by_default():
    assert dbscan(np.zeros((4, 2)), 1).tolist() == [-1] * 4
    assert dbscan(np.zeros((5, 2)), 1).tolist() == [0] * 5


@pytest.mark.parametrize("exponent", [-1040, -700, -400, 400, 700, 1010])
def test_the_unit_of_length_changes_nothing(exponent):
    points = np.random.default_rng(0).integers(-15, 15, (900, 3))
    scaled = dbscan(np.ldexp(points, exponent), 3 * 2.0**exponent)
    np.testing.assert_array_equal(scaled, assert_as_scikit_learn(points, 3))


def test_extreme_values_get_an_answer():
    points = np.array([[1.7e308, 0], [-1.7e308, 1e300], [0, 0], [1.7e308, 0], [1e-9, 0]])
    assert dbscan(points, 1e-12, 2).tolist() == [0, -1, -1, 0, -1]
    assert dbscan(points, 1e300, 2).tolist() == [0, -1, 1, 0, 1]
    assert dbscan(points, 1, 10**30).tolist() == [-1] * 5
    assert not dbscan(np.ones((200_000, 3)), 5e-324).any()


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("eps", [1e-12, 1e-4, 0.02, 10])
def test_memory_is_linear_in_the_points_whatever_the_box(axes, eps):
    points = np.random.default_rng(1).random((30_000, axes))
    points[0] = 1e12
    tracemalloc.start()
    dbscan(points, eps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 20 < peak / len(points) < 200


def test_any_layout_of_numbers_works_and_is_left_unchanged():
    points = np.random.default_rng(2).integers(60, size=(700, 2))
    expected, frozen = assert_as_scikit_learn(points, 2), points.astype(float)
    frozen.flags.writeable = False
    strided = np.repeat(frozen, 2, axis=1)[:, ::2]
    for given_as in (
        points.tolist(),
        np.float32(points),
        np.uint8(points),
        np.asfortranarray(frozen),
        strided,
        frozen,
    ):
        np.testing.assert_array_equal(dbscan(given_as, np.float32(2), np.int32(5)), expected)
        np.testing.assert_array_equal(given_as, points)


@pytest.mark.parametrize("empty", [[], np.empty((0, 2)), np.empty((0, 3), np.float32)])
def test_no_points_get_no_labels(empty):
    labels = dbscan(empty, 1)
    assert (labels.shape, labels.dtype) == ((0,), np.int64)


def test_threads_get_the_same_labels():
    points = blobs(np.random.default_rng(3), 5000, 3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: dbscan(points, 0.5), range(16)))
    assert (np.array(results) == assert_as_scikit_learn(points, 0.5)).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("index", [0, 47, 200, 302])
def test_a_coordinate_that_is_not_finite_is_refused(bad, index):
    points = np.zeros((101, 3))
    points.flat[index] = bad
    with pytest.raises(ConfigError, match="points must be finite"):
        dbscan(points, 1)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        *(
            ((points, 1), "points")
            for points in ([1, 2], [[1, 2], [3]], [["a"]], [[1j]], None, [[]], np.ones((9, 4)))
        ),
        *((([[0, 0]], eps), "eps") for eps in (0, -1, np.nan, np.inf, "1", None, 10**400)),
        *((([[0, 0]], 1, least), "min_samples") for least in (0, -1, 2.5, None)),
        (([[1e300, 0]], 1e-300), "eps"),
    ],
)
def test_a_bad_argument_is_refused_by_name(arguments, named):
    with pytest.raises(ConfigError, match=f"^{named} "):
        dbscan(*arguments)
