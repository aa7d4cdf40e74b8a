import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn_plants import draw, scattered
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.messages.weeding import MAX_PLANTS
from zenrig.core.weeds.detector import WeedDetector
from zenrig.core.weeds.finder import find_clusters
from zenrig.core.weeds.model_file import load_model, save_model
from zenrig.core.weeds.photos import CROP, SOIL, UNLABELLED, WEED
from zenrig.core.weeds.scoring import Score, score_photo
from zenrig.core.weeds.settings import FinderSettings
from zenrig.core.weeds.training import train

FINDER = FinderSettings()
QUICK = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(scope="module")
def trained():
    return train([replace(scattered(seed), group=f"video{seed % 3}") for seed in range(9)], FINDER)


@pytest.fixture
def detector(trained):
    return WeedDetector(FINDER, trained[0])


@pytest.fixture
def saved(trained, tmp_path):
    save_model(trained[0], tmp_path / "model.json")
    return tmp_path / "model.json"


def labels_of(detection):
    return {plant.label for plant in detection.plants}


def test_the_weeds_of_new_photos_are_struck_and_neither_crop_nor_moss(detector):
    score = Score()
    for photo in map(scattered, range(100, 105)):
        found = detector.detect(photo.rgb)
        score += score_photo(photo, found.plants, found.mask)
    assert score.weed_share > 0.8 and score.on_crop == 0 and score.on_soil <= 3


def test_a_weed_that_touches_the_crop_becomes_a_plant_of_its_own(detector):
    split = 0
    for seed in range(20):
        photo = draw([(CROP, 60, 40), (WEED, 150, 120), (CROP, 100, 100), (WEED, 128, 100)], seed)
        clusters, found = find_clusters(photo.rgb, FINDER), detector.detect(photo.rgb)
        assert found.plants[found.ids[100, 100]].label == "crop"
        assert all(photo.labels[p.point[::-1]] != CROP for p in found.plants if p.label == "weed")
        joined = clusters.ids[100, 100] == clusters.ids[100, 135] >= 0
        split += joined and found.ids[100, 135] != found.ids[100, 100]
    assert split >= 3


@settings(QUICK, max_examples=40)
@given(st.integers(1, 70), st.integers(1, 70), st.floats(0, 1), st.integers(0, 99))
def test_every_plant_has_its_point_on_it_and_a_tight_box(detector, height, width, cover, seed):
    rng = np.random.default_rng(seed)
    green = cv2.blur(rng.random((height, width)), (5, 5)) < 0.3 + 0.4 * cover
    rgb = np.where(green[..., None], rng.integers((0, 120, 0), (100, 255, 100)), 90).astype(np.uint8)
    for each in (detector, WeedDetector(FINDER)):
        found = each.detect(rgb[:, ::-1])
        assert found.ids.max() == len(found.plants) - 1
        for index, plant in enumerate(found.plants):
            rows, columns = np.nonzero(found.ids == index)
            assert plant.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            assert found.ids[plant.point[::-1]] == index


def test_all_of_the_crop_that_the_finder_sees_belongs_to_a_plant_that_is_spared(detector):
    photo = scattered(200)
    found = detector.detect(photo.rgb)
    owners = np.unique(found.ids[(photo.labels == CROP) & (find_clusters(photo.rgb, FINDER).ids >= 0)])
    assert owners.min() >= 0 and all(found.plants[owner].label != "weed" for owner in owners)


def test_with_no_model_every_plant_is_unsure():
    assert labels_of(WeedDetector(FINDER).detect(scattered(0).rgb)) == {"unsure"}


def test_plants_past_the_limit_of_a_message_are_still_guarded():
    rgb = np.full((600, 600, 3), 90, np.uint8)
    rgb[np.ix_(np.arange(600) % 12 < 6, np.arange(600) % 12 < 6)] = (40, 160, 40)
    found = WeedDetector(FINDER).detect(rgb)
    assert len(found.plants) == MAX_PLANTS and np.array_equal(found.ids >= 0, found.mask)
    assert found.plants[-1].box[3] == 594


def test_nothing_is_a_weed_at_another_size_or_with_other_settings(detector):
    rgb = scattered(100).rgb
    assert "weed" in labels_of(detector.detect(rgb)) and detector.detect(np.rot90(rgb)).withheld is None
    smaller = detector.detect(cv2.resize(rgb, (120, 80)))
    assert "weed" not in labels_of(smaller) and "240x160, not 120x80" in smaller.withheld
    assert detector.detect(cv2.resize(rgb, (190, 190))).withheld  # another camera's, with a like diagonal
    assert detector.detect(rgb[:40]).withheld is None  # a strip is to the same scale
    other = replace(detector, settings=FinderSettings(gap_px=9)).detect(rgb)
    assert "weed" not in labels_of(other) and "gap_px: 4" in other.withheld


def test_strikes_at_stems_must_pass_their_own_threshold_too(trained):
    rgb, strict = scattered(100).rgb, replace(trained[0], stem_threshold=1.0)
    assert "weed" in labels_of(WeedDetector(FINDER, trained[0], "stem").detect(rgb))
    assert "weed" in labels_of(WeedDetector(FINDER, strict).detect(rgb))
    assert "weed" not in labels_of(WeedDetector(FINDER, strict, "stem").detect(rgb))


def test_thin_data_is_reported(trained):
    report = trained[1]
    assert (report.photos, report.groups) == (9, 3) and report.struck > 0.8 * report.weeds
    assert len(report.shortfalls) == 2 and all("too thin" in text for text in report.shortfalls)


def test_copies_of_one_photo_give_a_model_that_strikes_nothing_and_the_same_file_each_time(tmp_path):
    photo = scattered(0)
    photo.labels[photo.labels == SOIL] = UNLABELLED
    for name in "ab":
        model, report = train([replace(photo, group=group) for group in "xyz"], FINDER, simulated=True)
        save_model(model, tmp_path / name)
    assert report.groups == 1 and "strikes nothing" in report.shortfalls[-1]
    assert labels_of(WeedDetector(FINDER, model).detect(photo.rgb)) == {"crop", "unsure"}
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert load_model(tmp_path / "a").simulated


@pytest.mark.parametrize(("kind", "missing"), [(CROP, "no weed"), (WEED, "no crop")])
def test_training_needs_both_kinds(kind, missing):
    with pytest.raises(ConfigError, match=missing):
        train([draw([(kind, 80, 80)])], FINDER)


def test_a_saved_model_judges_as_before_even_when_reformatted(detector, saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()), sort_keys=True))
    rgb = scattered(100).rgb
    assert WeedDetector(FINDER, load_model(saved)).detect(rgb).plants == detector.detect(rgb).plants


@settings(QUICK, max_examples=150)
@given(
    st.integers(0, 900) | st.integers(0, 60_000), st.binary(max_size=3), st.integers(0, 2) | st.just(10**6)
)
def test_a_damaged_file_is_refused_or_means_the_same(saved, at, inserted, dropped):
    whole, damaged, again = saved.read_bytes(), saved.with_name("damaged"), saved.with_name("again")
    damaged.write_bytes(whole[:at] + inserted + whole[at + dropped :])
    try:
        save_model(load_model(damaged), again)
    except ConfigError as error:
        assert str(damaged) in str(error)
    else:
        assert again.read_bytes() == whole


def test_another_version_and_weights_out_of_range_are_refused(trained, saved):
    saved.write_text(saved.read_text().replace('"version": 1', '"version": 9'))
    with pytest.raises(ConfigError, match="version 9"):
        load_model(saved)
    model = trained[0]
    save_model(replace(model, network=replace(model.network, biases=model.network.biases * np.nan)), saved)
    with pytest.raises(ConfigError, match="out of range"):
        load_model(saved)


def test_using_a_model_does_not_import_scikit_learn():
    script = "import sys, zenrig.core.weeds.model_file; assert 'sklearn' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
