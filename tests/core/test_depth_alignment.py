import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.messages.sensors import Intrinsics
from zenrig.core.vision.depth import Aligner, filled

LENS, SIZE = Intrinsics(fx_px=60, fy_px=55, cx_px=31.2, cy_px=24.4), (64, 48)


def test_only_narrow_holes_within_a_surface_are_filled():
    truth = np.tile(np.arange(1000, 1064, dtype=np.uint16), (48, 1))
    truth[20:40, 30:50] = 500
    counts = truth.copy()
    counts[5:8, 5:8] = counts[28:30, 38:40] = 0
    counts[25:35, 10:20] = counts[20:40, 26:30] = 0  # a wide one, and the near thing's shadow
    result = filled(counts)
    assert not result[25:35, 10:20].any() and not (result[20:40, 26:30] == 500).any()
    assert np.abs(result[5:8, 5:8] - truth[5:8, 5:8].astype(int)).max() <= 3
    assert (result[28:30, 38:40] == 500).all()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**32 - 1), st.floats(0.02, 0.3))
def test_filling_changes_no_reading_and_makes_nothing_nearer(seed, share):
    rng = np.random.default_rng(seed)
    truth = np.full((48, 64), 2000, np.uint16)
    for centre in rng.integers(5, 43, (1, 2)):
        cv2.circle(truth, centre.tolist(), int(rng.integers(2, 15)), int(rng.integers(200, 1900)), -1)
    counts = truth * (rng.random(truth.shape) > share)
    result = filled(counts)
    assert (result == counts)[counts > 0].all() and (result >= truth)[result > 0].all()
    assert np.count_nonzero(result) > np.count_nonzero(counts)


def test_a_hole_is_never_a_point_even_with_the_depth_sensor_ahead():
    colour_from_depth = np.eye(4)
    colour_from_depth[2, 3] = 0.01
    aligner = Aligner(LENS, SIZE, LENS, SIZE, colour_from_depth)
    for nothing in (0, 65535):
        assert not aligner.in_metres(np.full((48, 64), nothing, np.uint16), 0.001, True).any()


def test_with_one_lens_and_no_baseline_depth_stays_as_it_is():
    counts = np.random.default_rng(0).integers(0, 65535, (48, 64), np.uint16)
    depth_m = Aligner(LENS, SIZE, LENS, SIZE, np.eye(4)).in_metres(counts, 0.0001, False)
    assert np.allclose(depth_m, counts * 0.0001)


def test_the_nearer_surface_hides_the_farther():
    counts, colour_from_depth = np.full((48, 64), 3000, np.uint16), np.eye(4)
    counts[:, 20:30], colour_from_depth[0, 3] = 300, 0.05
    row_m = Aligner(LENS, SIZE, LENS, SIZE, colour_from_depth).in_metres(counts, 0.001, True)[24]
    assert np.allclose(row_m[30:40], 0.3) and np.allclose(row_m[40:], 3) and not row_m[21:30].any()
