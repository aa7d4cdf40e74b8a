import math

import numpy as np
import pytest
from emulated import EmulatedRig
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.messages import topics
from zenrig.core.messages.sensors import Imu
from zenrig.hal.drivers.bno085 import RvcParser, motion
from zenrig.hal.emulators.bno085 import BANNER, Bno085, frame

DOCUMENTED = bytes.fromhex("aaaa de 0100 92ff 2508 8dfe ecff d103 000000 e7")  # the data sheet's example


def turning(first_index, first_deg, step_deg, count):
    yaws_deg = [math.remainder(first_deg + step_deg * n, 360) for n in range(count)]
    return b"".join(frame(first_index + n, (yaw, 0, 0), (0, 0, 1000)) for n, yaw in enumerate(yaws_deg))


def rates_dps(data, cut):
    parser = RvcParser()
    runs = [parser.feed(data[at : at + cut]) for at in range(0, len(data), cut)]
    return [math.degrees(motion(run, 0.0).yaw_rate_rps) for run in runs if len(run) > 1]


def test_the_documented_frame_is_read_and_written():
    assert frame(222, (0.01, -1.1, 20.85), (-371, -20, 977)) == DOCUMENTED
    (report,) = RvcParser().feed(b"\xaa" + DOCUMENTED)
    assert report == (222, 1, -110, 2085, -371, -20, 977)


def test_the_documented_frame_is_of_a_tilted_board_at_rest():
    (report,) = RvcParser().feed(DOCUMENTED)
    felt = motion([report, report], 0.0)
    assert math.hypot(felt.forward_mps2, felt.leftward_mps2) < 0.05


@pytest.mark.parametrize("cut", [1, 38, 1000])
def test_yaw_and_index_wrap_without_a_jump(cut):
    rates = rates_dps(turning(250, 175.0, 1.0, 20), cut)
    assert rates
    assert rates == pytest.approx([-100] * len(rates))


@pytest.mark.parametrize("banner", [BANNER, b""])
def test_a_reset_is_no_turn(banner):
    data = turning(246 if banner else 100, 5.0, 0.0, 10) + banner + turning(0, 0.0, 0.0, 10)
    assert set(rates_dps(data, 38)) == set(rates_dps(data, 5)) == {0}


def test_a_long_read_gives_the_newest_rate():
    assert rates_dps(turning(0, 0.0, 1.0, 100) + turning(100, 99.0, 0.0, 10), 4000) == [0]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 600), st.integers(0, 60), st.binary(max_size=40), st.integers(1, 100))
def test_lost_bytes_and_noise_never_change_the_rate(at, lost, noise, cut):
    data = turning(200, 170.0, -0.5, 60)
    rates = rates_dps(data[:at] + noise + data[at + lost :], cut)
    assert len(rates) > 5
    assert rates == pytest.approx([50] * len(rates))


def test_garbage_gives_no_reading():
    assert not rates_dps(np.random.default_rng(0).bytes(200_000) + b"\xaa" * 500 + DOCUMENTED * 9, 100)


@pytest.mark.parametrize("mount", [(0, 0, 0), (2.0, 0, 0), (0, 0, math.pi), (-1.0, 0.4, 1.5)])
def test_any_mounting_gives_the_robots_own_motion(mount):
    board = Bno085(None, Bno085.Params(**dict(zip(("yaw_rad", "pitch_rad", "roll_rad"), mount, strict=True))))
    board.sense(Imu(yaw_rate_rps=0.8, forward_mps2=1.0, leftward_mps2=-0.5))
    board.now_s = 0.1
    felt = motion(RvcParser().feed(board.tick()), mount[0] + math.pi / 2)
    assert (felt.yaw_rate_rps, felt.forward_mps2, felt.leftward_mps2) == pytest.approx(
        (0.8, 1, -0.5), abs=0.02
    )


def test_a_board_that_stands_on_end_is_refused():
    imu = {"driver": "bno085", "params": {"port": "/x"}, "emulator": {"params": {"pitch_rad": 1.55}}}
    rig = EmulatedRig("rover", {"imu": imu}, nodes=("imu",))
    readings, reports = rig.collect(topics.IMU), rig.collect(topics.DEVICES)
    rig.run(0.3)
    assert not readings
    assert "mount it level" in reports[-1].cause
