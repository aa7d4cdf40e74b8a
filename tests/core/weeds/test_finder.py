"""The vegetation mask and its clusters, against OpenCV, SciPy and scikit-learn."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import ndimage
from sklearn.cluster import DBSCAN
from zenrig.core.errors import ConfigError
from zenrig.core.kernels.bit_images import dilate, erode, pack, unpack
from zenrig.core.weeds.finder import find_clusters, vegetation
from zenrig.core.weeds.settings import FinderSettings

SOIL, LEAF, SHADED_LEAF, STRAW = (130, 105, 85), (70, 140, 60), (30, 35, 24), (210, 180, 90)
DEFAULT, UNSHAPED = FinderSettings(), {"speck_percent": 0, "fill_percent": 0}

quick = settings(max_examples=60, derandomize=True, deadline=None)
widths = st.sampled_from([1, 2, 37, 63, 64, 65, 128, 150])


@st.composite
def masks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    noise = rng.random((draw(st.integers(1, 40)), draw(widths)))
    field = ndimage.uniform_filter(noise, draw(st.sampled_from([1, 1, 3, 6])))
    return field <= np.quantile(field, draw(st.sampled_from([0, 0.02, 0.1, 0.3, 0.6, 1])))


def photo_of(mask):
    return np.where(mask[..., None], LEAF, SOIL).astype(np.uint8)


def noisy(colour, shape=(240, 320)):
    return np.random.default_rng(0).normal(colour, 4, (*shape, 3)).clip(0, 255).astype(np.uint8)


@quick
@given(masks(), st.sampled_from([0, 1, 2, 5, 12, 70, 200]))
def test_morphology_on_bits_is_opencvs(mask, radius):
    width, square = mask.shape[1], np.ones((2 * radius + 1,) * 2, np.uint8)
    for ours, theirs in ((dilate, cv2.dilate), (erode, cv2.erode)):
        expected = theirs(mask.astype(np.uint8), square) > 0
        assert np.array_equal(ours(pack(mask), width, radius), pack(expected))
        assert np.array_equal(unpack(pack(expected), width), expected)


@settings(quick, max_examples=150)
@given(masks(), st.sampled_from([1, 1.5, 2, 2.3, 4, 5, 9.9, 50]), st.sampled_from([0.0, 0.1, 0.25, 0.5, 0.9]))
def test_clusters_have_scikit_learns_labels(mask, gap_px, share):
    neighbours = min(1 + int(share * np.pi * gap_px**2), 1000)
    finder = FinderSettings(gap_px=gap_px, min_neighbours=neighbours, min_area_px=1, **UNSHAPED)
    found = find_clusters(photo_of(mask), finder)
    assert np.array_equal(found.mask, mask) and (found.ids[~mask] == -1).all()
    expected = DBSCAN(gap_px, min_samples=neighbours).fit_predict(np.argwhere(mask))
    assert np.array_equal(found.ids[mask], expected)


@quick
@given(masks(), st.integers(1, 30))
def test_boxes_areas_and_crops_fit_the_clusters_that_are_large_enough(mask, min_area_px):
    rgb = photo_of(mask)
    every, found = (
        find_clusters(rgb, FinderSettings(gap_px=1.5, min_neighbours=3, min_area_px=area, **UNSHAPED))
        for area in (1, min_area_px)
    )
    windows = ndimage.find_objects(found.ids + 1)
    assert found.boxes.tolist() == [[u.start, v.start, u.stop, v.stop] for v, u in windows]
    assert found.areas_px.tolist() == np.bincount(found.ids[found.ids >= 0]).tolist()
    assert found.areas_px.tolist() == [area for area in every.areas_px if area >= min_area_px]
    assert all(np.array_equal(crop, rgb[at]) for crop, at in zip(found.crops(rgb), windows, strict=True))


@quick
@given(st.integers(0, 1000), widths, st.integers(40, 255))
def test_any_colour_is_judged_by_its_excess_green(seed, width, floor):
    rgb = np.random.default_rng(seed).integers(0, 256, (9, width, 3), np.uint8)
    red, green, blue = np.moveaxis(rgb.astype(int), 2, 0)
    expected = (np.maximum(2 * green - red - blue, 0) > floor) & (red - green <= 16)
    assert np.array_equal(vegetation(rgb, FinderSettings(green_floor=floor, **UNSHAPED)), expected)


@pytest.mark.parametrize("mask", ["excess_green", "hsv"])
@pytest.mark.parametrize("colour", [SOIL, STRAW, (0, 0, 0), (128, 128, 128), (255, 255, 255), (40, 60, 200)])
def test_a_frame_without_plants_gives_none(colour, mask):
    found = find_clusters(noisy(colour), FinderSettings(mask=mask))
    assert found.boxes.shape == (0, 4) and not found.mask.any()


def test_a_canopy_of_dark_and_bright_leaves_is_all_vegetation():
    rgb = np.hstack([noisy((40, 75, 40)), noisy((70, 210, 50))])
    assert vegetation(rgb, DEFAULT).mean() > 0.99


@pytest.mark.parametrize("scale", [1, 5])
def test_shade_between_leaves_is_filled_but_soil_and_specks_are_not_at_any_size(scale):
    rgb = np.full((480, 640, 3), SOIL, np.uint8)
    rgb[100:140, 100:200] = LEAF
    rgb[100:140, 120:126], rgb[100:140, 160:166] = SHADED_LEAF, SOIL
    rgb[120, 200:204] = LEAF  # a thin tip
    expected = (rgb != SOIL).any(axis=2)
    rgb[300, 300], rgb[400:440, 400:440] = LEAF, SHADED_LEAF
    rgb, expected = (image.repeat(scale, 0).repeat(scale, 1) for image in (rgb, expected))
    assert np.array_equal(vegetation(rgb, DEFAULT), expected)


def test_a_band_of_hues_may_wrap_through_red():
    rgb = np.array([[(200, 30, 60), (200, 60, 30), LEAF, (120, 115, 115)]], np.uint8)
    finder = FinderSettings(mask="hsv", hsv_low=(165, 80, 40), hsv_high=(10, 255, 255), **UNSHAPED)
    assert vegetation(rgb, finder).tolist() == [[True, True, False, False]]


def test_a_view_of_a_photo_gives_the_same_mask_as_a_copy():
    view = np.random.default_rng(1).integers(0, 256, (90, 200, 4), np.uint8)[::-1, ::2, 2::-1]
    assert np.array_equal(vegetation(view, DEFAULT), vegetation(view.copy(), DEFAULT))


@pytest.mark.parametrize(
    "rgb",
    [
        np.zeros((4, 4), np.uint8),
        np.zeros((4, 4, 3)),
        np.zeros((0, 4, 3), np.uint8),
        np.broadcast_to(np.uint8(0), (9000, 9000, 3)),
    ],
)
def test_what_is_no_photo_is_refused(rgb):
    with pytest.raises(ConfigError, match="a photo must"):
        find_clusters(rgb, DEFAULT)


@pytest.mark.parametrize("bad", [{"gap_px": 1, "min_neighbours": 6}, {"hsv_high": (90, 10, 255)}])
def test_settings_that_could_find_no_plant_are_refused(bad):
    with pytest.raises(ValidationError, match="may not exceed"):
        FinderSettings(**bad)
