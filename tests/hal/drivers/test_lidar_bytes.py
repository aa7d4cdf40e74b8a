"""From a spinning lidar's bytes to scans, against documented frames and lds2d."""

import math
import time
from itertools import islice

import lds2d
import numpy as np
import pytest
from emulated import on_a_terminal
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.messages.sensors import LaserScan
from zenrig.hal.drivers.ld19 import Ld19Parser
from zenrig.hal.drivers.rplidar import RplidarParser
from zenrig.hal.drivers.spinning import Sweeper
from zenrig.hal.drivers.turns import Samples, Turns
from zenrig.hal.emulators import ld19, rplidar

# The example in LDROBOT's development manual.
DOCUMENTED = bytes.fromhex(
    "542c 6808 ab7e e000e4 dc00e2 d900e5 d500e3 d300e4 d000e9 cd00e4 ca00e2 c700e9 c500e5 c200e5 c000e5"
    "be82 3a1a 50"
)
MODELS = {
    "RPLIDAR-A1": (rplidar.RplidarA1, lambda: RplidarParser(1 / 2000)),
    "RPLIDAR-C1": (rplidar.RplidarC1, lambda: RplidarParser(1 / 5000)),
    "LD19": (ld19.Ld19, Ld19Parser),
}
each_model = pytest.mark.parametrize("model", MODELS)


def room_m(bearings_rad):
    """No mirror image or turn of it looks the same."""
    return 3 + np.sin(bearings_rad) + 0.5 * np.cos(2 * bearings_rad + 1)


def device(model):
    firmware, step_rad = MODELS[model][0](None), math.tau / 1440
    ranges_m = room_m(step_rad * np.arange(1440))
    firmware.sense(LaserScan(angle_min_rad=0, angle_step_rad=step_rad, range_max_m=12, ranges_m=ranges_m))
    return firmware


def stream(model, ticks=30):
    firmware, sent = device(model), []
    firmware.receive(b"\xa5\x20")
    while len(sent) < ticks:
        firmware.now_s += 0.02
        sent += filter(None, [firmware.tick()])
    return b"".join(sent)


STREAMS = {model: stream(model) for model in MODELS}


def scans_of(model, data, cut=300):
    sweeper = Sweeper(MODELS[model][1](), Turns(90.0, (0.05, 12.0), 10.0))
    return [scan for at in range(0, len(data), cut) if (scan := sweeper.feed(data[at : at + cut]))]


def errors_m(scan):
    points = scan.points()
    return np.abs(np.hypot(*points.T) - room_m(np.arctan2(points[:, 1], points[:, 0])))


def turn_of(ranges_m, angles_deg=None, far_m=10.0):
    angles_deg = np.arange(360) + 0.3 if angles_deg is None else angles_deg
    samples = Samples(np.r_[359.3, angles_deg, 0.3], np.r_[1, ranges_m, 1])
    return Turns(0.0, (0.15, 12.0), far_m).add(samples, 5e-4)


def test_the_ld19s_documented_frame_is_read_and_written():
    assert not len(Ld19Parser().feed(DOCUMENTED[:-1] + b"\x51").ranges_m)
    points = [(DOCUMENTED[at], DOCUMENTED[at + 2]) for at in range(6, 42, 3)]
    assert ld19.frame(2152, 32427, points, 33470, 6714) == DOCUMENTED
    angles_deg, ranges_m = Ld19Parser().feed(DOCUMENTED)
    assert angles_deg[[0, -1]] == pytest.approx([324.27, 334.7])
    assert ranges_m[[0, 1, -1]] == pytest.approx([0.224, 0.220, 0.192])


@each_model
def test_lds2d_sees_the_emulated_room_clockwise(model, tmp_path):
    with on_a_terminal(device(model), tmp_path) as cable, lds2d.Lidar.open(model, cable.port) as lidar:
        if model != "LD19":
            lidar.start()
            while not cable.firmware.scanning:
                time.sleep(0.001)
        for tick in range(3):
            cable.step(1.02 + 0.02 * tick)
        points = list(islice(lidar.points(), 200))
    bearings_rad = -np.radians([point.angle_deg for point in points])
    assert [point.dist_mm / 1000 for point in points] == pytest.approx(room_m(bearings_rad), abs=0.01)
    assert 0.5 < np.median(-np.degrees(np.diff(bearings_rad))) < 1.1


@each_model
@pytest.mark.parametrize("cut", [7, 300, 1500])
def test_each_turn_becomes_a_scan_with_its_newest_beam_first(model, cut):
    scans = scans_of(model, STREAMS[model][13:], cut)
    assert len(scans) >= (2 if model == "RPLIDAR-A1" else 4)
    for scan in scans:
        assert errors_m(scan).max() < 0.03
        assert scan.hits().mean() > 0.98
        assert scan.angle_step_rad > 0
        assert scan.angle_min_rad == pytest.approx(-math.pi / 2, abs=0.02)
        assert scan.sweep_s == pytest.approx(-0.18 if model == "RPLIDAR-A1" else -0.1, rel=0.04)


@each_model
def test_of_several_turns_only_the_newest_is_given_with_its_age(model):
    data, turn_s = STREAMS[model], 0.182 if model == "RPLIDAR-A1" else 0.1
    (scan,) = scans_of(model, data, len(data))
    past_seam_deg = (MODELS[model][1]().feed(data).angles_deg[-1] - 90) % 360
    assert scan.stamp_s == pytest.approx(-turn_s * past_seam_deg / 360, abs=0.007)


@each_model
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), max_size=6))
def test_lost_bytes_and_noise_cost_a_few_beams(model, damage):
    data = STREAMS[model]
    for place, lost, noise in damage:
        at = int(place * len(data))
        data = data[:at] + data[at + lost :] if lost else data[:at] + noise + data[at:]
    scans = scans_of(model, data)
    assert len(scans) >= 2
    assert all(errors_m(scan).max() < 0.03 and scan.hits().mean() > 0.6 for scan in scans)


@pytest.mark.parametrize("model", ["RPLIDAR-A1", "RPLIDAR-C1"])
@pytest.mark.parametrize("lost", [5, 10, 60])
def test_a_sample_made_of_the_halves_of_two_is_dropped(model, lost):
    data = STREAMS[model]
    for at in range(len(data) - 300, 300, -211):
        data = data[:at] + data[at + lost :]
    scans = scans_of(model, data)
    assert len(scans) >= 2
    assert all(errors_m(scan).max() < 0.02 and scan.hits().mean() > 0.6 for scan in scans)


@pytest.mark.parametrize("jitter_deg", [0.0, 0.45])
def test_neither_a_near_posts_corrected_angle_nor_jitter_passes_for_a_loss(jitter_deg):
    ranges_m = np.r_[np.full(100, 4.0), 0.2, np.full(100, 4.0), 0.0, 0.3, 0.0, np.full(158, 1.0)]
    angles_deg = np.arange(-1, 361) + 1.8 - np.divide(1.3, ranges_m, np.full(362, 7.0), where=ranges_m > 0)
    angles_deg += np.random.default_rng(0).uniform(-jitter_deg, jitter_deg, 362)
    samples = Samples(np.r_[355, angles_deg, 5] % 360, np.r_[0, ranges_m, 0])
    doubting, trusting = (Turns(0.0, (0.15, 12.0), 10.0).add(samples, 5e-4, sure) for sure in (False, True))
    assert np.array_equal(doubting.ranges_m, trusting.ranges_m, equal_nan=True)
    assert np.nanmin(doubting.ranges_m) == pytest.approx(0.2)


@each_model
def test_garbage_gives_no_sample_and_is_not_kept(model):
    rng, parser = np.random.default_rng(0), MODELS[model][1]()
    patterns = [rng.bytes(100_000), *(unit * 500 for unit in (b"\x01", b"\x54\x2c", b"\x3e\x01\x10\x01\x10"))]
    for data in patterns + [STREAMS[other] for other in MODELS if (other == "LD19") != (model == "LD19")]:
        for at in range(0, len(data), 3000):
            assert not len(parser.feed(data[at : at + 3000]).ranges_m)
            assert parser.held_samples < 30


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.floats(-30, 30), st.floats(0, 40), st.integers(0, 900))
def test_no_angles_break_the_gathering_of_turns(seed, step_deg, jitter_deg, count):
    rng, turns = np.random.default_rng(seed), Turns(10.0, (0.1, 12.0), 10.0)
    for _ in range(3):
        angles_deg = rng.normal(step_deg / 10, jitter_deg / 10, count).cumsum() % 360
        ranges_m = rng.choice([0.0, 1.0, 11.0], count)
        scan = turns.add(Samples(angles_deg, ranges_m), 1e-3)
        assert scan is None or set(scan.ranges_m[scan.hits()]) <= {1.0, 11.0}


def test_uneven_beams_neither_lose_nor_widen_a_thin_post():
    for seed in range(20):
        angles_deg = np.arange(360) + 0.5 + np.random.default_rng(seed).uniform(-0.45, 0.45, 360)
        scan = turn_of(np.where(np.arange(360) == 100, 0.5, 4.0), angles_deg)
        (post,) = np.flatnonzero(scan.ranges_m < 4)
        assert scan.ranges_m[post] == 0.5
        assert scan.directions()[post] @ (1, 1j) == pytest.approx(
            np.exp(-1j * np.radians(angles_deg[100])), abs=0.01
        )


@pytest.mark.parametrize(
    ("left_m", "silent", "right_m", "clear"),
    [(11, 40, 11, True), (11, 40, 2, True), (6, 40, 6, False), (11, 40, 0.2, False), (11, 2, 11, False)],
)
def test_silence_is_clear_only_where_the_walls_run_out_of_range(left_m, silent, right_m, clear):
    scan = turn_of(np.r_[np.full(100, left_m), np.zeros(silent), np.full(260 - silent, right_m)])
    assert np.isinf(scan.ranges_m).sum() == silent * clear
    assert scan.hits().sum() == 360 - silent


def test_a_covered_lidar_and_lost_samples_clear_nothing():
    assert not turn_of(np.zeros(360)).valid().any()
    assert turn_of(np.full(320, 11.0), np.r_[0:100, 140:360] + 0.3).valid().sum() == 320


def test_an_echo_from_nearer_than_the_range_is_an_obstacle():
    assert turn_of(np.full(360, 0.12)).hits().all()
