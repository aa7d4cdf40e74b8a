import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit_rig import Hands, KitRig
from zenrig.core.errors import DeviceError, GoalFailed
from zenrig.core.messages import topics
from zenrig.hal.drivers import mycobot_frames as wire

KIT, TURN = "mycobot280-kit", np.array((-0.8, 0, 0, 0, 0, 0))
UPRIGHT = [(0, 0, 0, 0, 0, 0, 0.02)]


def test_a_move_is_the_bytes_that_the_makers_library_sends():
    angles = wire.pack_angles(np.radians([10, -20, 0, 0, 0, 45.5]))
    assert wire.frame(wire.MOVE, *angles, 50).hex() == "fefe0f2203e8f83000000000000011c632fa"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.binary(max_size=60),
    st.lists(st.sampled_from(b"\xfe\xfa\x03\x65\x00"), min_size=12, max_size=12),
    st.data(),
)
def test_an_answer_is_found_after_noise_however_it_is_cut(noise, angles, data):
    stream = noise + bytes(17) + b"\xfe\xfe\x0e\x20" + bytes(angles) + b"\xfa"
    cut = data.draw(st.integers(0, len(stream) - 17))
    first, rest = wire.split_answers(stream[:cut])
    assert len(rest) < 17
    assert (first + wire.split_answers(rest + stream[cut:])[0])[-1] == (wire.ANGLES, bytes(angles))


def test_a_setpoint_at_the_urdfs_limits_is_within_the_firmwares():
    rig = KitRig(KIT)
    rig.move()
    for limits in (rig.setup.arm.chain.lower, rig.setup.arm.chain.upper):
        rig.driver.write(tuple(limits), 0.02)
        with pytest.raises(DeviceError, match=r"joint 1 at -?169° is outside"):
            rig.driver.write(tuple(1.005 * limits), 0.02)


@pytest.mark.parametrize(
    "quirks", [{"acknowledges": False, "ignores": [0x07, 0xE3]}, {"reply_s": 0.05}, {"powered": False}]
)
def test_slow_silent_and_unpowered_controllers_all_arrive(quirks):
    rig = KitRig(KIT, **quirks)
    assert rig.move(TURN).q_rad == pytest.approx(rig.home + TURN, abs=0.02)
    assert rig.q == pytest.approx(rig.home + TURN, abs=0.02) and not rig.log
    assert len(rig.readings) / rig.now_s < 30


def test_a_firmware_that_queues_motions_is_refused():
    rig = KitRig(KIT, ignores=[0x16])
    assert rig.said("would not stop") and not rig.readings


def test_echoed_setpoints_are_no_arrival():
    rig = KitRig(KIT, echoing=True)
    with pytest.raises(GoalFailed):
        rig.move(TURN)
    assert rig.said("reports its setpoints as its angles") and rig.q == pytest.approx(rig.home, abs=0.01)


def test_a_controllers_error_ends_the_motion_and_is_cleared():
    rig = KitRig(KIT)
    outcome = rig.begin(topics.MOVE, rig.to(3 * TURN))
    rig.firmware("arm").error = 17
    rig.run(4.0)
    assert isinstance(outcome[0], GoalFailed) and rig.said("collision protection")
    assert rig.firmware("arm").error == 0 and rig.readings[-1].stamp_s > rig.now_s - 0.2


def test_one_wild_reading_is_not_believed():
    rig = KitRig(KIT)
    cable = rig.hosts["arm_emulator"].node.cable
    send, wild = cable.send, [wire.frame(wire.ANGLES, *wire.pack_angles(rig.home + 0.5))]
    cable.send = lambda data: send(wild.pop() if wild and data[3:4] == b"\x20" else data)
    rig.run(0.5)
    assert not wild and max(math.dist(reading.q_rad, rig.home) for reading in rig.readings) < 0.02


def test_a_hot_servo_is_found(monkeypatch):
    checks = KitRig(KIT, temperature_c=70).alone(monkeypatch).examine()
    assert [check.subject for check in checks if "cool" in check.fix] == [f"servo {n}" for n in range(1, 7)]


def test_a_zero_is_stored_only_if_the_marks_line_up_twice(monkeypatch):
    rig = KitRig(KIT, zeros_deg=[0, 6, 0, 0, 0, 0])
    driver, firmware = rig.alone(monkeypatch), rig.firmware("arm")
    hands = Hands(rig, UPRIGHT, [(0, 0, 0.1, 0, 0, 0, 0.02)], UPRIGHT, UPRIGHT)
    with pytest.raises(DeviceError, match="joint 3 was lined up 6° apart"):
        driver.calibrate(hands)
    assert firmware.zeros_rad[1] > 0.1 and "LIMP" in hands.asked[0]
    assert not any(check.fix for check in driver.calibrate(hands))
    assert firmware.zeros_rad == [0] * 6
