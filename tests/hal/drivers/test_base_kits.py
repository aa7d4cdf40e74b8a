"""What holds for each real base, through its driver and its emulator."""

import numpy as np
import pytest
from base_kit_rig import BaseKitRig
from zenrig.core.errors import ConfigError
from zenrig.core.robot import read_robot
from zenrig.core.runtime.child import Child
from zenrig.core.runtime.emulation import emulated
from zenrig.core.runtime.stack import world_of

KITS = ("ugv", "diffbot")


@pytest.mark.parametrize("kit", KITS)
def test_a_pulled_cable_stops_the_base_says_why_and_reconnects_with_no_jump(kit):
    rig = BaseKitRig(kit)
    rig.drive(0.2, 0.0, 1.0)  # so short that counters back at zero could pass for driving back
    rig.plug(False)
    rig.drive(0.2, 0.0, 0.7)
    assert rig.truths[-1].linear_mps == 0
    assert any("disconnected" in each.cause for each in rig.statuses[-1].troubles)
    rig.plug(True)
    rig.drive(0.2, 0.0, 3.2)
    assert rig.truths[-1].linear_mps > 0.15 and not rig.statuses[-1].troubles
    assert rig.largest_jump_m < 0.01 and rig.odometry_error_m < 0.05


@pytest.mark.parametrize("kit", KITS)
def test_a_board_that_reboots_under_way_costs_no_pose(kit):
    rig = BaseKitRig(kit, {"boot_s": 0.6})
    rig.drive(0.2, 0.0, 1.0)
    rig.firmware("base").reboot()
    rig.drive(0.2, 0.0, 1.6)
    assert rig.truths[-1].linear_mps == pytest.approx(0.2, abs=0.04)
    assert rig.largest_jump_m < 0.01 and rig.odometry_error_m < 0.05
    rig.kill("drive")
    assert rig.seconds_to_rest() < {"ugv": 0.6, "diffbot": 2.4}[kit]


@pytest.mark.parametrize(
    ("kit", "quirks"), [("ugv", {}), ("diffbot", {}), ("diffbot", {"resets_on_open": False})]
)
def test_a_restarted_drive_node_stops_the_wheels_first(kit, quirks):
    rig = BaseKitRig(kit, quirks)
    rig.drive(0.2, 0.0, 0.6)
    rig.firmware("base").receive(b"m 9" if kit == "diffbot" else b'{"T":1,"L')
    rig.kill("drive")
    rig.launch("drive")
    rig.run(0.01)
    assert rig.firmware("base").motors() == (0, 0)


@pytest.mark.parametrize("kit", KITS)
def test_lost_bytes_and_replies_make_no_jump_and_no_fast_motion(kit):
    rig, rng = BaseKitRig(kit), np.random.default_rng(1)
    cable = rig.hosts["base_emulator"].node.cable
    send, receive = cable.send, cable.receive

    def damaged(data):
        chance, at = rng.random(), rng.integers(len(data) + 1)
        return b"" if chance < 0.03 else data[:at] + data[at + 1 :] if chance < 0.15 else data

    cable.send, cable.receive = lambda data: send(damaged(data)), lambda data: receive(damaged(data))
    rig.drive(0.15, 0.0, 4.0)
    assert rig.odometry[-1].pose.x_m > 0.4 and not rig.statuses[-1].latch
    assert max(each.linear_mps for each in rig.truths) < 0.2
    assert rig.largest_jump_m < 0.01 and rig.odometry_error_m < 0.05


def test_an_owner_of_real_wheels_never_waits_long_for_its_restart():
    child = Child("drive", drives=True)
    for _ in range(6):
        child.schedule_restart("crashed", now_s=0.0)
    assert child.due_s <= 0.25


def test_a_real_base_is_in_the_apartment_only_when_it_is_emulated(tmp_path):
    (own := tmp_path / "robot.yaml").write_text("extends: rover\nbase: {driver: waveshare}\n")
    for robot in (*KITS, own):
        assert "apartment" in world_of(emulated(read_robot(robot)))
        with pytest.raises(ConfigError, match="--mapping"):
            world_of(read_robot(robot))
