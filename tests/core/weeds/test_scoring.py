import numpy as np
import pytest
from zenrig.core.messages.weeding import Plant
from zenrig.core.weeds.photos import Photo
from zenrig.core.weeds.scoring import Score, score_photo, strike_targets

LABELS = np.zeros((60, 100), np.uint8)
LABELS[:10, :10] = LABELS[:10, 30:40] = LABELS[20:27, :7] = 1
LABELS[30:50, 30:50], LABELS[:, 80:] = 2, 255


def photo(labels=LABELS, **more):
    return Photo("a", "a", np.zeros((*labels.shape, 3), np.uint8), labels, **more)


def plant(u, v, box=(0, 0, 1, 1), label="weed"):
    return Plant(box=box, point=(u, v), label=label, confidence=1)


@pytest.mark.parametrize(("gap_px", "area_px", "weeds"), [(4, 50, 1), (5, 50, 2), (4, 25, 1), (5, 45, 0)])
def test_near_regions_are_one_weed_which_counts_from_50_pixels(gap_px, area_px, weeds):
    labels = np.zeros((20, 30), np.uint8)
    labels[: area_px // 5, :5] = labels[: area_px // 5, 5 + gap_px : 10 + gap_px] = 1
    assert strike_targets(labels)[1] == weeds


def test_only_first_strikes_on_weeds_thin_out_those_on_crop():
    strikes = [plant(1, 1), plant(8, 8), plant(40, 40), plant(60, 5), plant(3, 23), plant(90, 5)]
    score = score_photo(photo(), [*strikes, plant(35, 5, label="unsure")], LABELS > 0)
    assert (score.weed_share, score.crop_share) == (0.5, 0.5)
    assert (score.repeats, score.on_soil, score.on_specks, score.on_unlabelled) == (1, 1, 1, 1)


def test_iou_is_pooled_and_averaged_over_labelled_pixels():
    small = np.eye(2, dtype=np.uint8)
    scores = (
        score_photo(photo(), [], LABELS > 0),
        score_photo(photo(small), [], np.ones((2, 2), bool)),
        score_photo(photo(outlined=False), [], LABELS == 0),
    )
    assert sum(scores, Score()).figures()["mask"] == pytest.approx({"iou": 651 / 653, "mean_iou": 0.75})


def test_boxes_match_one_to_one():
    boxes = [(0, 0, 10, 11), (0, 0, 10, 10), (30, 30, 50, 39), (30, 0, 40, 20)]
    score = score_photo(photo(), [plant(0, 0, box, "crop") for box in boxes], LABELS > 0)
    assert (score.boxes_matched, score.boxes_found, score.boxes_labelled) == (2, 4, 3)


def test_a_share_of_nothing_is_no_number():
    figures = score_photo(photo(LABELS * 0), [], LABELS > 255).figures()
    assert figures["mask"]["iou"] is figures["boxes"]["recall"] is figures["strikes"]["crop_share"] is None
