"""Clicks on a frame, and the dataset that they make."""

import numpy as np
import pytest
from zenrig.core.errors import ConfigError
from zenrig.core.weeds.photos import CROP, SOIL, UNLABELLED, WEED
from zenrig.core.weeds.settings import FinderSettings
from zenrig.tools.console.labelling import Labelling
from zenrig.tools.weeds.datasets import read_dataset

CORNER, PAIR, OTHER = np.s_[:10, :10], np.s_[100:140, 200:300], np.s_[150:170, 20:40]


def frame(stamp_s=1.0):
    rgb = np.full((200, 400, 3), (130, 105, 85), np.uint8)
    rgb[CORNER] = rgb[PAIR] = rgb[OTHER] = 70, 140, 60
    return Labelling(rgb, stamp_s, FinderSettings())


def test_a_click_labels_the_nearest_plant_and_a_drag_only_what_is_in_its_box():
    labelling = frame()
    labelling.mark((0.9, 0.1), (0.9, 0.1), WEED)
    labelling.mark((1, 1), (1, 1), WEED)
    assert labelling.is_empty
    labelling.mark((0.03, 0), (0.03, 0), WEED)
    labelling.mark((0.6, 0.6), (0.602, 0.6), CROP)
    labelling.mark((0.9, 0.9), (0.7, 0.2), WEED)
    expected = np.full((200, 400), SOIL)
    expected[CORNER], expected[PAIR], expected[OTHER] = WEED, CROP, UNLABELLED
    expected[100:140, 280:300] = WEED
    assert np.array_equal(labelling.labels, expected)


def test_saved_frames_read_back_exactly_and_are_grouped_by_run(tmp_path):
    for run, stamp_s in (("run-a", 1.0), ("run-a", 2.5), ("run-b", 1.0)):
        labelling = frame(stamp_s)
        labelling.mark((0.6, 0.6), (0.6, 0.6), CROP)
        labelling.save(tmp_path / "set", run)
    photos = list(read_dataset(tmp_path / "set"))
    assert [photo.group for photo in photos] == ["run-a", "run-a", "run-b"]
    assert np.array_equal(photos[2].rgb, labelling.rgb) and np.array_equal(photos[2].labels, labelling.labels)


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "set").touch()
    with pytest.raises(ConfigError, match="labels: not saved"):
        frame().save(tmp_path / "set", "run")
