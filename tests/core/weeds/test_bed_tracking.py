import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_sightings import Made, crop_row, sightings_of, weeds_among
from zenrig.core.geometry import ORIGIN, Pose2, arc
from zenrig.core.messages.sensors import Odometry
from zenrig.core.space import Placement
from zenrig.core.weeds.tracking import BedTracker

WEED = Made("weed", 0.7, 0.1)


class Drive:
    """A base that sways along a row at 0.3 m/s, with frames that arrive 80 ms late."""

    def __init__(self, seed=0, scale=1.0, bias_rps=0.0, start=ORIGIN):
        self.tracker, self.rng = BedTracker(Placement(), -0.1), np.random.default_rng(seed)
        self.scale, self.bias_rps, self.run = scale, bias_rps, 0
        self.time_s, self.pose, self.wheels, self.bed = 1.0, start, ORIGIN, None

    def frame(self, plants, speed_mps=0.3, slip=0.0, arrives=True):
        for tick in range(5):
            self.time_s, turn_rps = self.time_s + 0.02, 0.1 * speed_mps * math.cos(2 * self.time_s)
            self.pose @= arc(0.02 * speed_mps * (1 - slip), 0.02 * turn_rps)
            self.wheels @= arc(0.02 * speed_mps / self.scale, 0.02 * turn_rps)
            sender = ("drive", self.run, 0)
            sample = Odometry(pose=self.wheels, linear_mps=speed_mps, angular_rps=turn_rps, sender=sender)
            self.tracker.odometry.add_gyro(self.time_s, turn_rps + self.bias_rps)
            self.tracker.add_wheels(self.time_s, sample)
            if tick == 0:
                self.seen = sightings_of(plants, self.pose, self.time_s, self.rng)
        if arrives:
            self.bed = self.tracker.add_frame(self.seen)

    def past(self, plants_at, to_m=0.7):
        """`plants_at` gives what a frame shows, by its number among those that show WEED whole."""
        while self.pose.x_m < to_m:
            self.frame(plants_at(round((self.pose.x_m - 0.2) / 0.03)))
        return [(plant.label, self.off_m(plant, WEED) < 0.008) for plant in self.bed.plants]

    def off_m(self, standing, made):
        """As the tool would find it."""
        believed = (self.bed.ground_from_odometry @ self.wheels).inverse() @ Pose2(*standing.point_m[:2])
        return believed.distance_to(self.pose.inverse() @ Pose2(made.x_m, made.y_m))


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(0.97, 1.03), st.floats(-0.02, 0.02))
def test_weeds_are_placed_under_the_tool_despite_wrong_wheels_and_gyro(seed, scale, bias_rps):
    drive, crops, errors_m = Drive(seed, scale, bias_rps), crop_row(0.6, 2.4), []
    weeds = weeds_among(crops, drive.rng, 14, 0.9, 1.8)
    while drive.pose.x_m < 1.8:
        drive.frame(crops + weeds)
        for weed in (weed for weed in weeds if -0.03 < drive.pose.x_m - weed.x_m < 0.01):
            errors_m.append(
                min(drive.off_m(plant, weed) for plant in drive.bed.plants if plant.label == "weed")
            )
    assert len(errors_m) >= len(weeds)
    assert max(errors_m) < 0.006
    assert drive.tracker.registration.wheel_scale == pytest.approx(scale, abs=0.012)


@pytest.mark.parametrize(
    ("x_m", "y_m", "label"), [(1.35, 0, "unsure"), (1.25, 0, "weed"), (1.35, 0.06, "weed")]
)
@pytest.mark.parametrize("last_m", [1.2, 2.0])
def test_a_weed_where_a_crop_is_due_is_unsure(x_m, y_m, label, last_m):
    drive, weed = Drive(), Made("weed", x_m, y_m)
    plants = [weed, *(crop for crop in crop_row(0.6, last_m) if abs(crop.x_m - 1.35) > 0.01)]
    while drive.pose.x_m < 1.3:
        drive.frame(plants)
    assert min(drive.bed.plants, key=lambda plant: drive.off_m(plant, weed)).label == label


def test_a_slip_of_the_wheels_is_seen_in_the_plants():
    drive = Drive()
    plants = [WEED, *weeds_among([WEED], drive.rng, 25, 0.5, 1.3)]
    for frame in range(24):
        drive.frame(plants, slip=0.4 if frame in (17, 18) else 0.0)
    assert min(drive.off_m(plant, WEED) for plant in drive.bed.plants) < 0.006


@pytest.mark.parametrize(
    ("labels", "label"),
    [
        ("wwwwwwww", "weed"),
        ("wwuwwwuw", "weed"),
        ("www-wwww", "weed"),
        ("wuwuwuwu", "unsure"),
        ("-------u", "unsure"),
        ("wwwwcwww", "unsure"),
        ("c-------", "unsure"),
        ("ccwccccc", "crop"),
    ],
)
def test_a_weed_needs_agreeing_looks_and_a_crop_is_never_forgotten(labels, label):
    names = {"w": "weed", "c": "crop", "u": "unsure"}
    looks = {frame: [WEED._replace(label=names[mark])] for frame, mark in enumerate(labels) if mark in names}
    assert Drive().past(lambda frame: looks.get(frame, [])) == [(label, True)]


def test_a_late_glimpse_of_a_weed_is_neither_a_target_nor_an_obstacle():
    assert Drive().past(lambda frame: [WEED] if frame in (6, 7) else []) == []


def test_frames_that_split_or_merge_weeds_leave_each_weed_once():
    other = WEED._replace(y_m=0.125)
    odd = {2: [Made("weed", 0.7, 0.1125, 0.012)], 5: [WEED, other, Made("weed", 0.7, 0.093, 0.003)]}
    assert sorted(Drive().past(lambda frame: odd.get(frame, [WEED, other]))) == [
        ("weed", False),
        ("weed", True),
    ]


def test_a_plant_that_the_frame_always_cuts_is_an_obstacle_and_no_weed():
    assert {label for label, _ in Drive().past(lambda _: [Made("weed", 0.7, 0.25, 0.03)])} == {"unsure"}


def test_a_robot_that_stands_keeps_its_plants_in_place_whatever_the_gyro_says():
    drive = Drive(bias_rps=0.02)
    drive.past(lambda _: [WEED], 0.5)
    for _ in range(200):
        drive.frame([WEED], speed_mps=0.0)
    assert drive.off_m(drive.bed.plants[0], WEED) < 0.006


def test_a_long_gap_between_frames_makes_the_ground_behind_unseen():
    drive = Drive()
    drive.past(lambda _: [WEED], 0.5)
    for frame in range(8):
        drive.frame([WEED], arrives=frame == 7)
    assert not drive.bed.plants
    assert len(drive.bed.views_m) == 1


def test_the_bed_stays_small_along_a_row():
    drive, sizes = Drive(), []
    while drive.pose.x_m < 8:
        from_m = math.floor(drive.pose.x_m)
        drive.frame(crop_row(from_m, from_m + 2))
        sizes.append(len(drive.bed.plants) + len(drive.bed.views_m))
    assert max(sizes[100:]) <= max(sizes[:100]) + 2 < 25


def test_a_frame_that_makes_no_sense_is_left_out_with_the_reason():
    drive = Drive()
    drive.frame([Made("weed", 0.4, 0)])
    newer = drive.seen.model_copy(update={"stamp_s": drive.time_s})
    for change, reason in (
        ({"stamp_s": -1e12}, "no odometry"),
        ({"stamp_s": drive.seen.stamp_s}, "no newer"),
        ({"plants": drive.seen.plants * 2000}, "the limit is"),
        ({"view_m": ((1e8, 1e8),) * 4}, "m away"),
    ):
        assert reason in drive.tracker.add_frame(newer.model_copy(update=change))
