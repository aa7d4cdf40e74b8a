"""The emulated servos, as two client libraries that know nothing of them see them."""

import math

import pytest
import rustypot
import scservo_sdk
from emulated import on_a_terminal
from zenrig.hal.emulators.so101 import CALIBRATED, So101

IDS = [1, 2, 3, 4, 5, 6]


def test_rustypot_reads_and_moves_the_arm(tmp_path):
    with on_a_terminal(arm := So101(None), tmp_path) as cable:
        client = rustypot.Sts3215PyController(cable.port, 1_000_000, 5.0)
        _, offsets, lows, highs = map(list, zip(*CALIBRATED.values(), strict=True))
        assert client.sync_read_model_number(IDS) == [777] * 6
        assert client.sync_read_id(IDS) == IDS
        assert client.sync_read_raw_min_position_limit(IDS) == lows
        assert client.sync_read_raw_max_position_limit(IDS) == highs
        assert [client.read_register(id_, "homing_offset") for id_ in IDS] == offsets
        assert client.sync_read_overload_torque([1, 6]) == [80, 25]
        assert (
            client.sync_read_max_torque_limit([1, 6]) == client.sync_read_torque_limit([1, 6]) == [1000, 500]
        )
        assert (client.read_present_voltage(1), client.read_present_temperature(1)) == ([121], [31])
        assert client.read_present_position(1) == pytest.approx([0.0], abs=0.002)
        assert (client.read_torque_enable(1), arm.motors()) == ([False], None)
        client.sync_write_goal_position([1], [0.5])
        assert client.read_torque_enable(1) == [True]
        assert arm.motors()[0] == pytest.approx((0.5, 0, 0, 0, 0), abs=0.003)
        client.close()


def test_feetechs_own_library_sees_signs_errors_and_the_lock(tmp_path):
    with on_a_terminal(arm := So101(None), tmp_path) as cable:
        port = scservo_sdk.PortHandler(cable.port)
        assert port.openPort()
        port.setPacketTimeout = lambda _: port.setPacketTimeoutMillis(5000)
        client, pan = scservo_sdk.sms_sts(port), arm.servos[0]
        assert client.ping(1) == (777, 0, 0)
        pan.shaft -= 20
        cable.step(0.02)
        assert client.ReadPosSpeed(1) == (2028, -1000, 0, 0)

        client.write1ByteTxRx(1, 40, 1)  # with the goal still 0, it runs to its lower limit
        assert arm.motors()[0][0] == pytest.approx((780 - 2048) * math.tau / 4096)
        client.WritePosEx(1, 2560, 0, 0)
        assert arm.motors()[0][0] == pytest.approx(math.pi / 4)
        pan.effort = 1.0
        for tick in range(105):
            cable.step(0.02 * tick)
        assert "overload" in client.getRxPacketError(client.ReadPos(1)[2]).lower()
        assert client.read2ByteTxRx(1, 60)[0] & 0x3FF == 200

        client.write1ByteTxRx(1, 40, 128)
        assert client.ReadPos(1)[0] == 2048
        arm.line.servos = [pan]
        for unlocked, id_after in ((False, 1), (True, 9)):
            if unlocked:
                client.unLockEprom(1)
            client.write1ByteTxRx(254, 5, 9)
            assert client.ping(9)[0] == 777
            pan.restart(boot_s=0.0)
            assert client.ping(id_after)[0] == 777
        port.closePort()
