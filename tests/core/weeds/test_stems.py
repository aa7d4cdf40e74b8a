from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.weeds.detector import Parts
from zenrig.core.weeds.finder import find_clusters
from zenrig.core.weeds.settings import FinderSettings
from zenrig.core.weeds.stems import as_plants, at_stems, find_stems


def plant(mask, stem, lengths, scale=1):
    for number, length in enumerate(lengths):
        turn = 0.3 + number * 2 * np.pi / len(lengths)
        middle = scale * (stem + length / 2 * np.array((np.cos(turn), np.sin(turn))))
        cv2.ellipse(mask, (middle, (scale * (length + 2), scale * 7), np.degrees(turn)), 1, -1)
    return mask


def parts_of(ids):
    pixels = [np.argwhere(ids == part)[:, ::-1] for part in range(ids.max() + 1)]
    boxes = np.array([(*own.min(axis=0), *own.max(axis=0) + 1) for own in pixels]).reshape(-1, 4)
    return Parts(ids, boxes, np.array([own[0] for own in pixels]).reshape(-1, 2), np.full(len(pixels), 0.9))


@pytest.mark.parametrize("scale", [1, 8])
def test_the_stem_of_a_lopsided_plant_is_where_its_leaves_meet(scale):
    mask = plant(np.zeros((100 * scale, 120 * scale), np.uint8), (50, 40), (55, 14, 18, 14), scale)
    assert np.hypot(*(np.argwhere(mask).mean(axis=0) / scale - (40, 50))) > 10
    assert np.hypot(*(find_stems(mask > 0)[0] / scale - (40, 50))) < 4


def test_touching_weeds_are_parted_and_a_crop_is_left_alone():
    weeds = plant(plant(np.zeros((100, 200), np.uint8), (40, 45), (28,) * 5), (80, 55), (20,) * 4)
    assert cv2.connectedComponents(weeds)[0] == 2
    ids = np.where(plant(np.zeros_like(weeds), (160, 50), (30,) * 4), 1, weeds.astype(np.int32) - 1)
    before = parts_of(ids)
    after = at_stems(before, np.array([True, False]))
    assert (after.points[1] == before.points[1]).all()
    for stem in ((40, 45), (80, 55)):
        assert np.hypot(*(after.points - stem).T).min() < 4


def test_an_odd_leaf_joins_its_plant_but_a_touching_crop_and_litter_do_not():
    weed = plant(np.zeros((100, 200), np.uint8), (40, 45), (28,) * 5)
    crop = plant(np.zeros_like(weed), (85, 55), (26,) * 4)
    clusters = find_clusters(np.dstack([0 * weed, 150 * (weed | crop), 0 * weed]), FinderSettings())
    ids = np.where(clusters.ids < 0, -1, crop.astype(np.int32))
    ids[:28][ids[:28] == 0], ids[:, :20] = 2, -1
    before = replace(parts_of(ids), weed_chances=np.array([0.95, 0.02, 0.2]))
    after = as_plants(before, clusters)
    assert len(clusters.boxes) == 1 and (after.ids == np.where(ids == 2, 0, ids)).all()
    assert 0.8 < after.weed_chances[0] < 0.95 and after.weed_chances[1] == pytest.approx(0.02)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 120), st.integers(1, 120), st.floats(0, 1))
def test_every_pixel_keeps_a_part_whose_box_holds_it_and_whose_point_is_on_it(seed, height, width, share):
    mask = np.random.default_rng(seed).random((height, width)) < share
    before = parts_of(mask.astype(np.int32) - 1)
    after = at_stems(before, np.ones(len(before.boxes), bool))
    assert ((after.ids >= 0) == mask).all() and (after.boxes == parts_of(after.ids).boxes).all()
    assert [after.ids[v, u] for u, v in after.points] == list(range(len(after.weed_chances)))
