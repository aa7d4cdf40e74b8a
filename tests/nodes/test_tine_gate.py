"""A weeder's two gates in closed loop: no way round them, and a way out of every stop."""

import math

import numpy as np
import pytest
from made_sightings import Made, crop_row
from weeder_rig import WeederRig
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Jog, JointCommand, Move, Step
from zenrig.core.messages.goal import Done
from zenrig.core.messages.interlock import ArmReport, BaseReport
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.sensors import Odometry
from zenrig.core.messages.topic import Parcel
from zenrig.core.messages.weeding import Bed, Standing, WeedRow

PLANTS = [*crop_row(0.5, 1.6), Made("weed", 0.62, 0.1)]
WITH_MOVER = {"nodes": {"mover": {"enabled": True}}}


def hold(rig, topic, message, duration_s):
    for _ in range(round(duration_s * 20)):
        rig.publish(topic, message)
        rig.run(0.05)


def striking():
    rig = WeederRig(PLANTS, changes=WITH_MOVER)
    rig.begin(topics.WEED_ROW, WeedRow(length_m=1.2))
    assert rig.run(5, until=lambda: rig.strikes)
    return rig


def test_neither_a_move_nor_a_persons_jog_lowers_the_tine_on_unseen_ground():
    rig = WeederRig(PLANTS, changes=WITH_MOVER)
    truths, statuses = rig.collect(topics.SIM_ARM), rig.collect(topics.SAFETY)
    rig.run(0.7)
    with pytest.raises(GoalFailed, match="ground that the camera has not seen"):
        rig.call(topics.MOVE, Move(steps=(Step(q_rad=(0, 0, 0.1)),)))
    hold(rig, topics.CMD_JOG, Jog(axis="z", speed=-1, origin="person"), 1.0)
    with pytest.raises(GoalFailed, match="ground that the camera has not seen"):
        rig.call(topics.END_JOG, Done())
    assert max(truth.q_rad[2] for truth in truths) < 0.031
    assert "unseen_ground" in [stop.rule for stop in statuses[-1].recent_stops]


def test_a_tine_that_a_dead_arm_node_left_down_holds_the_base_until_a_jog_raises_it():
    rig = striking()
    statuses = rig.collect(topics.SAFETY)
    rig.kill("arm")
    rig.kill("tracker")
    rig.run(0.5)
    assert (statuses[-1].intervention.rule, rig.drag_m < 0.05) == ("arm_silent", True)
    rig.launch("arm")
    before = rig.pose
    hold(rig, topics.CMD_VELOCITY, Velocity(linear_mps=0.1, origin="person"), 0.5)
    assert (statuses[-1].intervention.rule, rig.tip_m[2] < 0.02) == ("tine_down", True)
    assert rig.pose.distance_to(before) < 0.001
    hold(rig, topics.CMD_JOG, Jog(axis="z", speed=1, origin="person"), 2.0)
    hold(rig, topics.CMD_VELOCITY, Velocity(linear_mps=0.1, origin="person"), 1.0)
    assert rig.tip_m[2] > 0.07
    assert rig.pose.distance_to(before) > 0.03


@pytest.mark.parametrize("node", ["arm", "weeder", "tracker", "drive"])
def test_a_node_that_dies_in_a_strike_right_behind_a_crop_leaves_the_crop_whole(node):
    crop = PLANTS[1]
    rig, gaps_m = WeederRig([*PLANTS[:-1], Made("weed", crop.x_m - 0.063, 0.0, 0.004)]), []
    rig.begin(topics.WEED_ROW, WeedRow(length_m=1.2))
    assert rig.run(5, until=lambda: rig.tip_m[2] < 0.03)
    rig.kill(node)
    rig.watch(
        topics.SIM_ARM, lambda _: rig.tip_m[2] < 0.05 and gaps_m.append(math.dist(rig.tip_m[:2], crop[1:3]))
    )
    rig.run(1.0)
    assert min(gaps_m) > crop.radius_m + 0.003


@pytest.mark.parametrize("seed", range(3))
def test_no_valid_message_ends_either_gate(seed):
    rig, rng = striking(), np.random.default_rng(seed)
    senders = rig.collect(topics.ODOMETRY)
    rig.kill("weeder")
    rig.kill("tracker")

    def some(*shape):
        return rng.choice((0.0, 1e-300, 0.01, -0.1, 1e8, -1e8), shape).tolist()

    for _ in range(60):
        rig.run(0.02)
        stamp = {"stamp_s": float(rng.choice((rig.now_s, rig.now_s, -1e12, 1e12)))}
        label, outline_m = str(rng.choice(("crop", "weed"))), some(rng.integers(1, 5), 2)
        plant = Standing(
            id=0, label=label, point_m=some(3), outline_m=outline_m, looks=1, error_m=abs(some())
        )
        frame = {"ground_from_odometry": some(3), "odometry": senders[-1].sender}
        messages = [
            (topics.BED, Bed(plants=(plant,), views_m=some(1, 4, 2), **frame, **stamp)),
            (topics.ODOMETRY, Odometry(pose=some(3), linear_mps=some(), angular_rps=some(), **stamp)),
            (topics.CMD_JOINTS, JointCommand(q_rad=some(rng.integers(2, 5)), seen_s=some(), **stamp)),
            (topics.ARM_REPORT, ArmReport(stop=None, claim_s=some(), **stamp)),
            (topics.BASE_REPORT, BaseReport(latch=None, standing=True, stored_s=some(), **stamp)),
        ]
        for index in rng.choice(len(messages), 2):
            topic, message = messages[index]
            sent = message.model_copy(update={"sender": senders[-1].sender})
            rig.deliver(Parcel(topic, sent))
        rig.publish(topics.CMD_JOINTS, JointCommand(q_rad=(0, 0, 0.04), last=True))
    assert not rig.rejected
