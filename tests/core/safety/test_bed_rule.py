"""Where a tine may be low, with OpenCV's distances to outlines as the oracle."""

import cv2
import numpy as np
import pytest
from figures import figures
from zenrig.core.messages.weeding import Bed, Standing
from zenrig.core.safety.bed_rule import BedRule

LEAF = ((1.0, 2.0), (1.5, 1.875), (1.375, 2.25), (1.625, 2.5), (1.125, 2.625))
PLACES = [
    (1.3, 2.2),
    (0.7, 2.25),
    (1.9, 2.3),
    (1.5, 2.22),
    (1.2, 1.6),
    (1.3, 2.9),
    (0.9, 2.0),
    (0.8, 1.7),
    (1.9, 2.7),
]


def square(x_m, y_m, half_m):
    return tuple((x_m + half_m * x, y_m + half_m * y) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1)))


def plant(label, *outline_m, error_m=0.0):
    return Standing(
        id=0, label=label, point_m=(*outline_m[0], 0), outline_m=outline_m, looks=1, error_m=error_m
    )


def rule_for(*plants, views_m=(square(0, 0, 9),)):  # noqa: B008
    """The margin is 1/32 m, and the tine's radius 1/128 m."""
    return BedRule(Bed(plants=plants, views_m=views_m), 1 / 32, 1 / 128)


@pytest.mark.parametrize("start_m", PLACES)
def test_the_gap_is_that_between_the_whole_line_and_all_that_an_outline_encloses(start_m):
    rule, contour = rule_for(plant("crop", *LEAF, error_m=0.01)), np.array(LEAF, np.float32)
    for end_m in PLACES:
        depth_m = max(cv2.pointPolygonTest(contour, at, True) for at in np.linspace(start_m, end_m, 60))
        gap_m = max(-depth_m, 0) - 0.01 - 1 / 128
        assert rule.crop_within(gap_m + 0.004, start_m, end_m).measured == pytest.approx(gap_m, abs=0.002)
        assert rule.crop_within(gap_m - 0.004, start_m, end_m) is None


@pytest.mark.parametrize(("label", "named"), [("crop", "a crop"), ("unsure", "a plant that may be crop")])
def test_the_nearest_plant_that_is_no_weed_is_named(label, named):
    rule = rule_for(plant("weed", (0, 0)), plant("crop", (0, 0.038)), plant(label, (0.03, 0)))
    why = rule.refusal((0, 0))
    assert figures(why) == ("near_crop", 0.022, 0.031) and why.cause.endswith(named)


def test_the_margin_is_kept_from_the_tines_surface_and_spare_room_widens_it():
    rule = rule_for(plant("weed", (0, 0)), plant("crop", (5 / 128, 0), (5 / 128, 0.5)))
    assert rule.refusal((0, 0)) is None
    assert figures(rule.refusal((0, 0), spare_m=0.001)) == ("near_crop", 0.031, 0.032)
    assert rule.refusal((0, 0), (0.001, 0)).rule == rule.refusal((0.001, 0), (0, 0)).rule == "near_crop"


@pytest.mark.parametrize(
    ("halves_m", "start_m", "end_m", "seen_m"),
    [
        ((5 / 128,), (0, 0), (0, 0), None),
        ((5 / 128,), (0.005, 0), (0, 0), 0.026),
        ((5 / 128,), (0, 0), (0.005, 0), 0.026),
        ((5 / 128,), (0.1, 0), (0, 0), 0),
        ((5 / 128,), (0, 0), (0.1, 0), 0),
        ((0.02, 0.03, 0.01), (0, 0), (0, 0), 0.022),
        ((0.02, 1, 0.01), (0, 0), (0, 0), None),
        ((), (0, 0), (0, 0), 0),
    ],
)
def test_one_view_must_show_the_whole_line_with_its_margin(halves_m, start_m, end_m, seen_m):
    rule = rule_for(plant("weed", *square(0, 0, 1)), views_m=[square(0, 0, half_m) for half_m in halves_m])
    assert figures(rule.refusal(start_m, end_m)) == (
        None if seen_m is None else ("unseen_ground", seen_m, 0.031)
    )


@pytest.mark.parametrize(
    ("start_m", "end_m", "why"),
    [
        ((0.01, 0), (0.01, 0), None),
        ((0.0105, 0), (0, 0), ("no_weed", 0.011, 0.01)),
        ((0, 0), (0.19, 0), ("no_weed", 0.19, 0.01)),
        ((0.199, 0), (0.199, 0), ("no_weed", 0.199, 0.01)),
        ((0.201, 0), (0.201, 0), ("no_weed", None, 0.01)),
    ],
)
def test_both_ends_of_the_line_must_be_at_one_weed(start_m, end_m, why):
    rule = rule_for(plant("weed", (0, 0)), plant("weed", (-0.005, 0)), plant("crop", (0.199, 0.1)))
    assert figures(rule.refusal(start_m, end_m)) == why


def test_an_empty_bed_has_no_weed():
    assert figures(rule_for().refusal((0, 0))) == ("no_weed", None, 0.01)


def test_the_gap_to_a_ragged_outline_is_exact():
    ragged = ((0, 0), (0.4, 0.02), (0.37, 0.31), (0.28, 0.08), (0.21, 0.33), (0.13, 0.09), (0.03, 0.29))
    rule = rule_for(plant("crop", *ragged))
    for at in np.random.default_rng(0).uniform(-0.03, 0.43, (60, 2)).tolist():
        gap_m = max(-cv2.pointPolygonTest(np.array(ragged, np.float32), at, True), 0) - 1 / 128
        assert rule.crop_within(1.0, at, at).measured == pytest.approx(gap_m, abs=0.0006)
