import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from zenrig.core.kernels import leaves, patches, pools
from zenrig.core.kernels.network import forward

QUICK = settings(derandomize=True, deadline=None, max_examples=40)


@st.composite
def cluster_ids(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    shape, size = (draw(st.integers(1, 45)), draw(st.integers(1, 45))), draw(st.integers(1, 15))
    ids = rng.integers(-1, 3, (45, 45)).repeat(size, 0).repeat(size, 1)
    return ids[: shape[0], : shape[1]].astype(np.int32)


@QUICK
@given(cluster_ids())
def test_depths_equal_scipys(ids):
    expected = ndimage.distance_transform_cdt(np.pad(ids >= 0, 1), "taxicab")[1:-1, 1:-1]
    assert np.array_equal(patches.depths(ids), expected)


@QUICK
@given(cluster_ids())
def test_a_patch_is_one_cluster_in_one_square(ids):
    patch_ids, places = patches.cut(ids)
    rows, columns = np.nonzero(ids >= 0)
    expected = np.column_stack([rows // patches.SIDE_PX, columns // patches.SIDE_PX, ids[ids >= 0]])
    assert np.array_equal(patch_ids >= 0, ids >= 0) and np.array_equal(places[patch_ids[ids >= 0]], expected)
    assert len(places) == len(np.unique(expected, axis=0))


@QUICK
@given(cluster_ids())
def test_pools_equal_sums_over_all_pairs(ids):
    places = patches.cut(ids)[1]
    rng, neighbours = np.random.default_rng(0), patches.link(places)
    values, kinds = rng.integers(0, 9, (len(places), 3)), rng.integers(0, 2, len(places))
    apart = np.abs(places[:, None, :2] - places[:, :2]).max(axis=2, initial=0)
    touching = (apart <= 1) & (places[:, None, 2] == places[:, 2])
    assert np.array_equal(pools.with_neighbours(values, neighbours), touching @ values)
    assert np.array_equal(pools.within_squares(values, places, (2,))[0], (apart <= 2) @ values)
    assert np.array_equal(pools.by_owner(values, kinds)[kinds], (kinds[:, None] == kinds) @ values)
    expected = connected_components(touching & (kinds[:, None] == kinds))[1]
    assert np.array_equal(pools.components(kinds, neighbours), expected)


def test_a_leafs_look_is_the_same_when_it_is_turned():
    rng = np.random.default_rng(0)
    rgb = rng.integers(0, 256, (40, 50, 3), np.uint8)
    ids = np.where(rng.random((40, 50)) < 0.9, 0, -1).astype(np.int32)
    views = [(np.rot90(rgb, turn), np.ascontiguousarray(np.rot90(ids, turn))) for turn in (0, 1)]
    plain, turned = (leaves.looks(leaves.leaf_sums(a, b, patches.depths(b), 1))[0] for a, b in views)
    assert plain == pytest.approx(turned, abs=0.02)
    assert plain[leaves.LIGHT] == pytest.approx(np.log((rgb[ids == 0, 1] + 12.0) / 128).mean(), abs=0.02)


def test_the_network_equals_matrix_products():
    rng = np.random.default_rng(0)
    inputs, weights, biases, outputs = (
        rng.standard_normal(s, np.float32) for s in ((9, 33), (33, 37), 37, (2, 37))
    )
    expected = np.maximum(inputs @ weights + biases, 0) @ outputs.T
    assert forward(inputs, weights, biases, outputs) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ValueError, match="do not fit"):
        forward(inputs, weights[:8], biases, outputs)
