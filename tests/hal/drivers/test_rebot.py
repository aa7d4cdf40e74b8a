import errno
import math

import can
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit_rig import Hands, KitRig
from zenrig.core.errors import ConfigError, DeviceError, GoalFailed
from zenrig.core.messages import topics
from zenrig.hal.can_port import CanPort, explain_failure, split_lines
from zenrig.hal.drivers import robstride as rs

KIT, TURN = "rebot-kit", np.array((-0.5, 0, 0, 0, 0, 0))
REST = [(0, 0, 0, 0, 0, 0, 0)]
SWEEP = [(1, 1, 1, 1, 1, 1, 0.092), (-1, 0.5, 0.5, -1, -1, -1, 0.04)]


def overhear(rig):
    """The kinds of frame that the motors get from now on."""
    firmware, kinds = rig.firmware("arm"), []
    answer = firmware.answer
    firmware.answer = lambda identifier, data: kinds.append(identifier >> 24) or answer(identifier, data)
    return kinds


def test_an_order_is_the_bytes_that_the_makers_library_sends():
    assert rs.mit(1, rs.RS06, 1, 10, 50, 3, 18) == (0x01BFFE01, bytes.fromhex("8a2e9998028f07ae"))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.binary(max_size=80), st.binary(min_size=8, max_size=8), st.integers(0, 110))
def test_a_frame_is_found_after_noise_however_it_is_cut(noise, data, cut):
    stream = noise + b"T028001FD8" + data.hex().encode() + b"\r"
    first, rest = split_lines(stream[:cut])
    frame = (first + split_lines(rest + stream[cut:])[0])[-1]
    assert frame == (0x028001FD, data) and len(rest) < 32
    assert rs.status_of(frame, rs.RS06).enabled


def test_a_joint_that_wakes_a_turn_away_is_read_and_driven_in_its_own():
    rig = KitRig(KIT)
    assert rig.firmware("arm").bus[4].counted_rad == pytest.approx(math.tau + rig.home[3], abs=0.01)
    rig.move([0, 0, 0, 1.4, 0, 0])
    assert rig.q[3] == pytest.approx(0.2, abs=0.02)


def test_its_weight_is_fed_forward():
    rig = KitRig(KIT)
    stretched = np.array((0, 2.0, 2.0, 0, 0, 0))
    rig.move(stretched - rig.home)
    assert abs(rig.truths[-1].loads[1]) * 36 / 150 > 0.04  # the sag on gains alone
    assert rig.q == pytest.approx(stretched, abs=0.012)


def test_an_armed_timeout_is_found_and_never_drops_it(monkeypatch):
    rig = KitRig(KIT, timeout_s=0.2, mode=1)
    kinds = overhear(rig)
    rig.move(TURN)
    rig.run(0.3)
    driver = rig.alone(monkeypatch)
    assert rig.strayed_rad(lambda: rig.run(1.0)) < 0.002 and rs.DISABLE not in kinds
    assert [check.subject for check in driver.examine() if check.fix] == ["CAN timeout"]
    rig.firmware("arm").bus[3].settings[rs.CAN_TIMEOUT] = (4000).to_bytes(4, "little")
    assert rig.strayed_rad(lambda: rig.run(1.0)) > 0.08


def test_a_motor_that_holds_in_another_mode_is_left_alone():
    rig = KitRig(KIT, mode=1)
    motor = rig.firmware("arm").bus[2]
    motor.enabled = True
    rig.run(1.5)
    assert rig.said("motor 2 holds in another program's mode") and motor.enabled


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"faults": 2}, "motor 5 reports overcurrent"),
        ({"temperature_c": 125}, "motor 5 is over 120 °C"),
        ({"id": 99}, "motor 5 does not answer"),
    ],
)
def test_one_failed_motor_ends_the_motion_and_the_others_hold(change, cause):
    rig = KitRig(KIT)
    outcome, bus = rig.begin(topics.MOVE, rig.to(3 * TURN)), rig.firmware("arm").bus
    rig.run(0.4)
    vars(bus[5]).update(change)
    rig.run(2.5)
    assert isinstance(outcome[0], GoalFailed) and rig.said(cause)
    assert rig.q[0] > rig.home[0] - 0.6 and rig.q[1:4] == pytest.approx(rig.home[1:4], abs=0.02)


def test_a_warm_arm_warns_and_can_be_parked_and_lifted_again():
    rig = KitRig(KIT, temperature_c=85)
    rig.move(np.array((0, 0.035, 0.035, 0, 0, 0)) - rig.home)
    rig.driver.command((0.0, -0.05, -0.05, 0.0, 0.0, 0.0), 0.09)  # onto its stops, where a real one begins
    rig.run(0.5)
    rig.firmware("arm").power_on()
    rig.run(3.0)
    assert rig.said("motor 2 is at 85 °C") and rig.q[1:3].max() < 0.01 and not rig.readings[-1].powered
    assert rig.move().q_rad == pytest.approx(rig.home, abs=0.02)


def test_after_a_power_cut_it_stays_limp_until_it_is_asked_to_move():
    rig = KitRig(KIT)
    rig.move()
    firmware = rig.firmware("arm")
    firmware.power_on()
    rig.run(0.3)
    rig.kill("arm_simulator")  # it comes to rest
    rig.run(2.0)
    assert not rig.readings[-1].powered and rig.readings[-1].target_rad is None
    assert rig.readings[-1].q_rad == pytest.approx(rig.q, abs=0.01) and rig.q[2] < rig.home[2] - 0.05
    assert not any(motor.enabled for motor in firmware.bus.values())


def test_stalled_fingers_squeeze_with_their_rated_force():
    rig = KitRig(KIT)
    rig.move()
    rig.kill("arm_simulator")
    gripper = rig.firmware("arm").bus[7]
    rig.run(0.1)
    gripper.contact = 1.0
    rig.driver.command(tuple(rig.home), 0.0)
    rig.run(0.2)
    assert -gripper.torque_nm * 4.9 / 0.09 == pytest.approx(40, rel=0.03)


def test_it_is_driven_over_python_cans_virtual_bus(monkeypatch):
    rig = KitRig(KIT)
    driver, firmware = rig.alone(monkeypatch), rig.firmware("arm")
    with can.Bus("rebot", "virtual") as far:
        port, receive = CanPort("virtual", "rebot", 0.0), CanPort.receive

        def serve(port):
            while asked := far.recv(0):
                identifier, data = firmware.answer(asked.arbitration_id, bytes(asked.data))
                far.send(can.Message(arbitration_id=0x123, data=b"other", is_extended_id=False))
                far.send(can.Message(arbitration_id=identifier, data=data))
            return receive(port)

        monkeypatch.setattr(CanPort, "receive", serve)
        driver.motors.port = port
        for share in np.linspace(0, 1, 25):
            driver.write(tuple(rig.home + share * TURN), 0.09)
            rig.run(0.02)
            driver.read()
        rig.run(0.4)
        assert driver.read().q_rad == pytest.approx(rig.home + TURN, abs=0.02)
        driver.close()


def test_a_missing_or_dead_interface_gives_the_command_that_mends_it():
    with pytest.raises(
        DeviceError, match=r"is not there.*ip link set zenrigtest9 up type can bitrate 1000000"
    ):
        CanPort("socketcan", "zenrigtest9", 0.0)
    down = can.CanOperationError("Failed to transmit", errno.ENETDOWN)
    assert explain_failure("can0", down).startswith("can0 is down; run `sudo ip link set can0 up")


def test_a_misspelt_interface_is_a_bad_robot_file():
    with pytest.raises(ConfigError, match="unknown CAN interface 'slcann'; did you mean 'slcan'"):
        KitRig(KIT, arm={"params": {"interface": "slcann"}})


def test_a_motor_that_ignores_its_release_is_not_called_limp(monkeypatch):
    rig = KitRig(KIT)
    rig.move()
    driver, firmware = rig.alone(monkeypatch), rig.firmware("arm")
    answer, deaf = firmware.answer, rs.order(rs.DISABLE, 5)
    firmware.answer = lambda *frame: answer(*(rs.order(rs.ENABLE, 5) if frame == deaf else frame))
    with pytest.raises(DeviceError, match="motor 5 stays enabled"):
        driver.release()
    assert [motor.id for motor in firmware.bus.values() if motor.enabled] == [5]


def test_calibration_names_a_spare_motor_and_stores_zeros_only_after_a_sound_sweep(monkeypatch):
    rig = KitRig(KIT, ids=[1, 2, 3, 4, 127, 6, 7], zeros_rad=[0, 0.4, 0, 0, -2, 0, 0])
    driver, bus = rig.alone(monkeypatch), rig.firmware("arm").bus
    hands = Hands(rig, REST, [(1, -1, 1, 1, 1, 1, 0.09)], REST, REST, SWEEP, REST)
    with pytest.raises(DeviceError, match="motor 2 went beyond its joint's travel"):
        driver.calibrate(hands)
    assert bus[5].id == 5 and bus[2].zero_rad == 0.4
    assert not any(check.fix for check in driver.calibrate(hands))
    assert [math.remainder(motor.zero_rad, math.tau) for motor in bus.values()] == pytest.approx([0] * 7)
