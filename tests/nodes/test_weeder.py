import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_sightings import Made, crop_row, weeds_among
from weeder_rig import WeederRig
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.arm import JointState
from zenrig.core.messages.motion import EStop, Reset, Velocity
from zenrig.core.messages.sensors import Imu, Odometry
from zenrig.core.messages.weeding import Bed, Plant, Sighting, Sightings, Standing, WeedRow

CROPS = crop_row(0.5, 1.6)
WEEDS = [Made("weed", 0.62, 0.1), Made("weed", 0.88, -0.1)]


def stands_with_the_tine_up(rig):
    rig.run(0.8)
    return rig.tip_m[2] > 0.07 and abs(rig.state.linear_mps) < 1e-3


def striking(**options):
    """A rig whose tine has just entered the soil, and the goal's outcome."""
    rig = WeederRig(CROPS + WEEDS, **options)
    outcome = rig.begin(topics.WEED_ROW, WeedRow(length_m=1.2))
    assert rig.run(5, until=lambda: rig.strikes)
    return rig, outcome


@settings(max_examples=2, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.floats(-0.05, 0.05))
def test_each_weed_of_a_wandering_row_with_a_gap_is_struck_once(seed, askew_rad):
    crops = crop_row(0.6, 2.2, lambda x_m: 0.03 * math.sin(2 * x_m))
    del crops[2:4]
    weeds = weeds_among(crops, np.random.default_rng(seed), 8, 0.9, 2.1)
    rig = WeederRig(crops + weeds, seed, askew_rad=askew_rad)
    result = rig.call(topics.WEED_ROW, WeedRow())
    assert [rig.hits(weed) for weed in weeds] == [1] * 8
    assert (len(rig.strikes), result.struck, result.missed) == (8, 8, 0)
    assert rig.drag_m < 0.008
    assert 2.3 < rig.pose.x_m < 2.7
    assert abs(rig.pose.y_m) < 0.07


def test_driving_slows_for_a_patch_of_weeds_and_picks_up_again():
    weeds = [Made("weed", x_m, y_m) for x_m in (0.85, 0.88) for y_m in (-0.16, -0.12, 0.12, 0.16)]
    rig = WeederRig(CROPS + weeds)
    wishes = rig.collect(topics.CMD_VELOCITY)
    result = rig.call(topics.WEED_ROW, WeedRow(length_m=1.3))
    speeds_mps = [wish.linear_mps for wish in wishes]
    cruising = np.flatnonzero(np.isclose(speeds_mps, 0.3))
    assert [rig.hits(weed) for weed in weeds] == [1] * 8
    assert min(speeds_mps[cruising[0] : cruising[-1]]) < 0.12
    assert np.abs(np.diff(speeds_mps)).max() < 0.04
    assert result.driven_m == pytest.approx(1.3, abs=0.03)


def test_unsure_plants_and_weeds_by_a_crop_or_out_of_reach_are_left_and_counted():
    inside_margin, at_margin = Made("weed", 0.75, 0.046, 0.004), Made("weed", 1.0, -0.058, 0.004)
    rig = WeederRig([*CROPS, inside_margin, at_margin, Made("weed", 0.6, 0.23), Made("unsure", 0.85, 0.12)])
    result = rig.call(topics.WEED_ROW, WeedRow(length_m=1.1))
    assert (result.struck, result.spared, result.missed, result.unsure) == (1, 2, 0, 1)
    assert rig.hits(at_margin) == len(rig.strikes) == 1
    assert math.dist(rig.strikes[0], (1.0, 0.0)) > 0.035 + 0.02


def test_with_no_row_in_sight_it_strikes_nothing_and_gives_up():
    rig = WeederRig(WEEDS)
    with pytest.raises(GoalFailed, match=r"no crop row came in sight within 1\.0 m"):
        rig.call(topics.WEED_ROW, WeedRow(length_m=5))
    assert not rig.strikes


def test_with_no_model_it_fails_at_once_and_says_how_to_train_one():
    rig = WeederRig(CROPS, changes={"weeding": {"model": None}})
    with pytest.raises(GoalFailed, match="zenrig weeds train"):
        rig.call(topics.WEED_ROW, WeedRow(), timeout_s=0.3)


def blind(rig):
    rig.sees = False


def restart(name):
    return lambda rig: (rig.kill(name), rig.launch(name))


@pytest.mark.parametrize(
    ("upset", "reason"),
    [
        (blind, "sightings"),
        (lambda rig: rig.begin(topics.ESTOP, EStop()), "latched"),
        (lambda rig: rig.publish(topics.CMD_VELOCITY, Velocity(origin="person")), "a person took over"),
        (restart("weeder"), "restarted"),
        (restart("tracker"), "restarted"),
        (restart("drive"), "restarted|anew"),
    ],
)
def test_an_upset_ends_the_goal_and_a_new_one_strikes_no_weed_again(upset, reason):
    rig, outcome = striking()
    upset(rig)
    assert rig.run(5 if upset is blind else 2, until=lambda: outcome)
    with pytest.raises(GoalFailed, match=reason):
        raise outcome[0]
    assert stands_with_the_tine_up(rig)
    rig.sees = True
    rig.call(topics.RESET, Reset(origin="person"))
    assert stands_with_the_tine_up(rig)
    rig.call(topics.WEED_ROW, WeedRow(length_m=0.3))
    assert rig.hits(WEEDS[0]) == 1
    assert rig.hits(WEEDS[1]) <= 1
    assert rig.drag_m < 0.015


def test_a_camera_that_stalls_is_waited_for_with_the_tine_up_and_what_it_cost_is_counted():
    weeds = [Made("weed", 0.62, 0.1), Made("weed", 0.9, -0.1), Made("weed", 1.45, 0.1)]
    rig = WeederRig(CROPS + weeds)
    outcome = rig.begin(topics.WEED_ROW, WeedRow(length_m=1.5))
    assert rig.run(5, until=lambda: rig.strikes)
    rig.sees = False
    rig.run(1.0)
    assert stands_with_the_tine_up(rig) and not outcome
    rig.sees = True
    assert rig.run(10, until=lambda: outcome)
    assert rig.hits(weeds[0]) == rig.hits(weeds[2]) == 1
    assert (outcome[0].struck, outcome[0].missed) == (len(rig.strikes), 3 - len(rig.strikes))
    assert rig.drag_m < 0.015


def test_a_goal_that_replaces_another_during_a_strike_loses_and_repeats_nothing():
    rig, outcome = striking()
    stops = rig.collect(topics.ARM_SAFETY)
    result = rig.call(topics.WEED_ROW, WeedRow(length_m=0.5))
    assert "replaced" in str(outcome[0])
    assert [rig.hits(weed) for weed in WEEDS] == [1, 1]
    assert result.struck == 1
    assert not any(status.intervention for status in stops)


def test_an_obstacle_is_waited_for_and_then_named():
    rig = WeederRig(CROPS, blocks=[(2.3, 1.8, 2.5, 2.2)])
    with pytest.raises(GoalFailed, match=r"held up for 10 s: .*obstacle"):
        rig.call(topics.WEED_ROW, WeedRow())
    assert rig.state.contacts == 0


def test_a_tool_slower_than_its_file_says_is_measured_and_still_hits():
    weeds = [Made("weed", 0.62 + 0.25 * i, 0.12) for i in range(4)]
    rig = WeederRig(CROPS + weeds, changes={"nodes": {"arm_simulator": {"params": {"lag_s": 0.05}}}})
    rig.call(topics.WEED_ROW, WeedRow(length_m=1.4))
    assert math.dist(rig.strikes[-1], weeds[-1][1:3]) < 0.005


def test_setpoints_that_stall_and_bunch_up_cost_time_but_no_weed():
    weeds = [Made("weed", 0.62 + 0.125 * i, 0.12 * (-1) ** i) for i in range(6)]
    rig = WeederRig(CROPS + weeds)
    deliver, free_s = rig.deliver, [0.0]

    def jittered(parcel):
        if parcel.topic is not topics.CMD_JOINTS:
            return deliver(parcel)
        delay_s = 0.13 if rig.noise.random() < 0.015 else rig.noise.uniform(0, 0.01)
        free_s[0] = max(free_s[0] + 1e-6, rig.now_s + delay_s)
        rig.at(free_s[0], lambda: deliver(parcel))

    rig.deliver = jittered
    rig.call(topics.WEED_ROW, WeedRow(length_m=1.3))
    assert len(rig.strikes) == len(weeds)
    assert sum(map(rig.hits, weeds)) >= len(weeds) - 1


def absurd_messages(rng, now_s):
    def some(*shape):
        return rng.choice(
            (0.0, 1e-9, 0.1, 0.3, -0.2, 4.0, 1e8, -1e8), shape, p=[0.15] * 6 + [0.05] * 2
        ).tolist()

    stamp = {"stamp_s": float(rng.choice((now_s, now_s, now_s, -1e12, 1e12)))}
    label, corners = str(rng.choice(("crop", "weed"))), int(rng.integers(1, 5))
    plant = Plant(box=(0, 0, 0, 0), point=(0, 0), label=label, confidence=1)
    seen = Sighting(plant=plant, point_m=some(3), outline_m=some(corners, 2), cut=corners == 3)
    standing = Standing(id=corners, label=label, point_m=some(3), outline_m=some(corners, 2), looks=5)
    return [
        (topics.SIGHTINGS, Sightings(plants=(seen, seen), view_m=some(4, 2), **stamp)),
        (topics.BED, Bed(plants=(standing,), ground_from_odometry=some(3), views_m=some(1, 4, 2), **stamp)),
        (topics.ODOMETRY, Odometry(pose=Pose2(*some(3)), linear_mps=some(), angular_rps=some(), **stamp)),
        (topics.IMU, Imu(yaw_rate_rps=some(), **stamp)),
        (topics.JOINTS, JointState(q_rad=some(3), target_rad=some(3), width_m=0, loads=(0,), powered=True)),
    ]


def test_no_valid_message_ends_the_tracker_or_the_weeder():
    rig = WeederRig([])
    rig.run(0.3)
    for name in ("simulator", "arm_simulator", "drive", "arm"):
        rig.kill(name)
    outcome = [None]
    for _ in range(150):
        outcome = rig.begin(topics.WEED_ROW, WeedRow()) if outcome else outcome
        for topic, message in absurd_messages(rig.noise, rig.now_s):
            rig.publish(
                topic, message.model_copy(update={"stamp_s": rig.now_s}) if topic is topics.BED else message
            )
        rig.run(0.02)
    assert {"tracker", "weeder"} <= set(rig.hosts)
