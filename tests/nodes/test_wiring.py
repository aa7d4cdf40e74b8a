import math

import pytest
from drive_rig import DriveRig
from zenrig.core.messages import topics
from zenrig.core.safety.rules import NEAR_MISS


def miswired(actual, believed=None):
    return DriveRig(changes={"base": {"wiring": believed or {}}, "actual": {"base": {"wiring": actual}}})


def motion(rig):
    return rig.truths[0].pose.inverse() @ rig.truth.pose


@pytest.mark.parametrize(
    "faults",
    [
        ("swapped", "left_motor_reversed"),
        ("swapped", "right_encoder_reversed"),
        ("right_motor_reversed", "left_encoder_reversed"),
    ],
)
def test_a_file_that_names_the_wiring_drives_and_counts_as_if_it_were_plain(faults):
    wiring = dict.fromkeys(faults, True)
    rig = miswired(wiring, wiring)
    odometry = rig.collect(topics.ODOMETRY)
    rig.drive(0.3, 0.5, 1.2)
    assert motion(rig).x_m > 0.2 and motion(rig).yaw_rad > 0.3 and not rig.status.latch
    assert odometry[-1].pose == pytest.approx(motion(rig), abs=0.04)


def test_a_swapped_base_turns_the_other_way():
    rig = miswired({"swapped": True})
    rig.drive(0.0, 0.5, 1.0)
    assert motion(rig).yaw_rad < -0.3


@pytest.mark.parametrize("fault", ["left_motor_reversed", "right_encoder_reversed"])
def test_a_wheel_that_turns_against_its_command_latches_within_a_hands_breadth(fault):
    rig = miswired({fault: True})
    rig.drive(0.3, 0.0, 1.5)
    assert rig.status.latch.rule == "wrong_way" and fault.partition("_")[0] in rig.status.latch.cause
    assert math.hypot(*motion(rig)[:2]) < 0.15 and rig.truth.linear_mps == rig.truth.angular_rps == 0


def test_a_retreat_from_a_near_miss_that_goes_the_wrong_way_is_latched_too():
    rig = miswired({"left_motor_reversed": True, "right_motor_reversed": True})
    rig.hosts["drive"].node.guard.set_latch(NEAR_MISS(0.04, 0.05), rig.now_s)
    rig.drive(0.1, 0.0, 3.0, origin="person")
    assert rig.status.latch.rule == "wrong_way" and math.hypot(*motion(rig)[:2]) < 0.15


def test_reversing_at_full_speed_is_not_taken_for_miswiring():
    rig = DriveRig()
    for sign in (1, -1, 1, -1):
        rig.drive(sign * 1.0, 0.0, 0.9)
        rig.drive(0.0, sign * 2.0, 0.3)
    assert not rig.status.latch
