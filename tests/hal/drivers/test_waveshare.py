import json

import numpy as np
import pytest
from base_kit_rig import BaseKitRig, without_one_byte
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.errors import DeviceError
from zenrig.core.messages import topics
from zenrig.hal.drivers.lines import MAX_LINE_BYTES, split_lines
from zenrig.hal.drivers.waveshare import speed_command
from zenrig.hal.drivers.waveshare_reports import GyroCheck, Odometer, newest_report
from zenrig.hal.emulators.waveshare import Waveshare
from zenrig.hal.link import Link

QUICK = settings(derandomize=True, deadline=None, max_examples=25)
FIELDS = ["T", "L", "R", "ax", "ay", "az", "gx", "gy", "gz", "mx", "my", "mz", "odl", "odr", "v"]


def line(**changes):
    fields = dict.fromkeys(FIELDS, 0) | {"T": 1001, "az": 8192, "v": 1200} | changes
    return json.dumps(fields, separators=(",", ":")).encode() + b"\r"


def test_the_emulator_takes_the_makers_commands_and_reports_the_firmwares_fields():
    board = Waveshare(None, Waveshare.Params(believes=2))
    assert board.receive(b'{"T":143,"cmd":0}\n{"T":13,"X":0.2,"Z":1}\n') == b'{"T":143,"cmd":0}\n'
    assert board.motors() == pytest.approx(((0.2 - 0.086) / 0.04, (0.2 + 0.086) / 0.04))
    assert list(json.loads(board.receive(b'{"T":130}\n'))) == FIELDS
    for board.now_s, moving in ((2.9, True), (3.1, False)):
        board.tick()
        assert any(board.motors()) == moving


@QUICK
@given(st.floats(-0.6, 0.6), st.floats(-0.6, 0.6))
def test_a_command_that_loses_a_byte_is_never_faster(left_mps, right_mps):
    for damaged in without_one_byte(speed_command(left_mps, right_mps)):
        board = Waveshare(None, Waveshare.Params(believes=2))
        board.receive(damaged + b"\n")
        assert all(np.abs(board.motors()) * 0.04 <= np.abs((left_mps, right_mps)) + 0.001)


@QUICK
@given(st.lists(st.binary(max_size=700), max_size=5), st.integers(0, 100))
def test_the_newest_report_is_found_after_any_noise(noise, cut):
    data, rest, found = line(odl=1) + b"\n" + line(odl=7) + b"\n", b"", None
    for piece in (*noise, data[:cut], data[cut:]):
        lines, rest = split_lines(rest, piece)
        found = newest_report(lines) or found
        assert len(rest) <= MAX_LINE_BYTES + 1
    assert found.odl == 7


@pytest.mark.parametrize("count_cm", [-128, -10, -3, 11, 1011])
def test_a_report_that_loses_a_byte_does_not_move_a_wheel(count_cm):
    sound = line(odl=count_cm, odr=count_cm)
    for damaged in filter(None, (newest_report([each]) for each in without_one_byte(sound))):
        odometer = Odometer()
        travel_m = [odometer.update(at_s, newest_report([sound])) for at_s in (0.0, 0.02)][-1]
        assert odometer.update(0.04, damaged) in (None, travel_m)
        assert odometer.update(0.06, newest_report([sound])) == travel_m


def test_a_gyro_rate_that_lost_its_sign_is_left_out():
    check = GyroCheck()
    assert [check.passes(rate_rps) for rate_rps in (-1, -1, 1, -1)] == [False, True, False, True]


def test_firmware_without_odometry_is_named():
    with pytest.raises(DeviceError, match="ugv_base_ros"):
        newest_report([b'{"T":1001,"L":0,"R":0,"r":0.1,"p":0.2,"y":"null","v":11.9}\r'])


def test_whole_centimetres_become_a_steady_speed_and_the_gyro_is_passed_on():
    rig = BaseKitRig("ugv", nodes=("lidar", "drive", "imu"))
    gyro = rig.collect(topics.IMU)
    rig.drive(0.05, 0.5, 2.0)
    speeds = np.array([(each.linear_mps, each.angular_rps) for each in rig.odometry[-60:]])
    assert speeds.mean(axis=0) == pytest.approx((0.05, 0.5), rel=0.1)
    assert all(speeds.std(axis=0) < (0.02, 0.2))  # the counts alone give 0.045 and 0.5
    assert np.mean([each.yaw_rate_rps for each in gyro[-60:]]) == pytest.approx(0.5, abs=0.05)


def test_a_first_open_that_fails_halfway_does_not_keep_the_port_from_the_next(monkeypatch):
    links, write, close = [], Link.write, Link.close

    def refuse_the_first(link, data):
        if link not in links:
            links.append(link)
        if link is links[0]:
            raise DeviceError("it takes no data; check its power")
        write(link, data)

    closed = []
    monkeypatch.setattr(Link, "write", refuse_the_first)
    monkeypatch.setattr(Link, "close", lambda link: closed.append((link, len(links))) or close(link))
    BaseKitRig("ugv")
    assert closed == [(links[0], 1)]
