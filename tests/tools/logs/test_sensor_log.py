import gzip
import math

import numpy as np
import pytest
from drives import hall
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rig import box_world
from sensor_logs import EPOCH_S, carmen_lines, truth_at, write_bag
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2
from zenrig.tools.logs.readings import Flaw, ScanReading, WheelReading
from zenrig.tools.logs.sensor_log import read_log
from zenrig.tools.logs.trajectory import Trajectory

TRUTHS = [truth_at(time_s) for time_s in range(6)]
LINES = carmen_lines(TRUTHS)
MOUNT = Pose2(0.2, -0.1, math.pi / 2)


def only(kind, path, **options):
    return [reading for reading in read_log(path, **options) if isinstance(reading, kind)]


def saved(folder, lines):
    (folder / "log").write_text("\n".join(lines) + "\n")
    return folder / "log"


def assert_tracks(path, truths, tolerance_m=0.02, **options):
    trajectory = Trajectory(hall().site, truths[0])
    for reading in read_log(path, **options):
        trajectory.add(reading)
    assert all(entry.tracked for entry in trajectory.entries) and not trajectory.faults
    poses = np.array([entry.pose for entry in trajectory.entries])
    assert abs(poses - truths)[:, :2].max() < tolerance_m and abs(poses - truths)[:, 2].max() < 0.004
    return trajectory


@pytest.mark.parametrize(("beams", "top_m"), [(180, 81.9), (181, 50.0), (360, 32.8), (361, 81.83)])
def test_a_carmen_logs_fan_and_top_value_are_inferred(tmp_path, beams, top_m):
    path = saved(tmp_path, carmen_lines(TRUTHS, beams, top_m))
    first = only(ScanReading, path)[0].scan
    assert (first.hits() == (first.ranges_m < 10)).all() and not first.hits().all()
    assert_tracks(path, TRUTHS)


def test_the_longest_range_is_a_hit_where_every_beam_returned(tmp_path):
    path = saved(
        tmp_path, carmen_lines([truth_at(time_s / 5) for time_s in range(20)], grid=box_world(8, 5).site.grid)
    )
    assert all(reading.scan.hits().all() for reading in only(ScanReading, path))


def test_scans_written_both_ways_count_once_and_bring_their_mount(tmp_path):
    robot_lasers = carmen_lines(TRUTHS, kind="ROBOTLASER1", mount=MOUNT)
    assert_tracks(
        saved(tmp_path, [line for pair in zip(LINES, robot_lasers, strict=True) for line in pair]), TRUTHS
    )


def test_the_front_lasers_offset_is_its_mount(tmp_path):
    lines = ["PARAM robot_frontlaser_offset 0.3 nohost 0", "PARAM robot_name b21"]
    assert_tracks(saved(tmp_path, lines + carmen_lines(TRUTHS, mount=Pose2(0.3, 0))), TRUTHS)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_crlf_comments_and_a_last_line_cut_short_are_read_with_exact_stamps(tmp_path, pack):
    (tmp_path / "log").write_bytes(pack("\r\n".join(["# FLASER né", "", *LINES])[:-30].encode()))
    stamps = [reading.stamp_text for reading in only(ScanReading, tmp_path / "log")]
    assert stamps == [f"{EPOCH_S + index}.123456789" for index in range(5)]
    assert only(Flaw, tmp_path / "log") == [Flaw("line 14 is damaged or cut short")]


def test_a_byte_order_mark_does_not_hide_the_first_scan(tmp_path):
    (tmp_path / "log").write_text("\n".join(LINES[1:]), encoding="utf-8-sig")
    assert_tracks(tmp_path / "log", TRUTHS)


def test_the_lasers_pose_stands_in_where_all_odometry_is_zero(tmp_path):
    scans = [line.split() for line in carmen_lines(TRUTHS, mount=Pose2(0.3, 0))[1::2]]
    lines = [" ".join([*words[:-6], "0 0.0 0", *words[-3:]]) for words in scans]
    path = saved(tmp_path, ["PARAM robot_frontlaser_offset 0.3", *lines])
    first, *_, last = (reading.pose for reading in only(WheelReading, path))
    assert first.inverse() @ last == pytest.approx(TRUTHS[0].inverse() @ TRUTHS[-1], abs=1e-4)
    assert_tracks(path, TRUTHS)


def test_a_gzip_file_cut_short_gives_its_beginning(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress("\n".join(LINES * 10).encode())[:-40])
    assert len(only(ScanReading, tmp_path / "log")) > 30 and "gzip" in only(Flaw, tmp_path / "log")[-1].text


@pytest.mark.parametrize("step_s", [-31_536_000, 3600, -1])
def test_a_step_in_the_stamps_leaves_the_clock_steady(tmp_path, step_s):
    lines = [
        line.replace(str(EPOCH_S + i // 2), str(EPOCH_S + i // 2 + step_s * (i > 5)))
        for i, line in enumerate(LINES)
    ]
    for kind in (WheelReading, ScanReading):
        assert [reading.stamp_s for reading in only(kind, saved(tmp_path, lines))] == pytest.approx(range(6))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([LINES[1], carmen_lines(TRUTHS[:1], kind="ROBOTLASER1")[1]]),
    st.dictionaries(
        st.integers(-16, 10),
        st.sampled_from(["", "nan", "inf", "-1", "1e300", "9" * 30, "x", "0"]),
        max_size=3,
    ),
)
def test_a_damaged_line_never_stops_the_reading(tmp_path, line, damage):
    words = line.split()
    for index, word in damage.items():
        words[index] = word
    assert len(only(ScanReading, saved(tmp_path, [line, " ".join(words), line]))) in (2, 3)


@pytest.mark.parametrize(
    ("name", "part", "options"),
    [
        ("sqlite", "", {}),
        ("sqlite", "*.db3", {"odometry": "tf", "mount": MOUNT}),
        ("mcap", "", {"mount": MOUNT, "upside_down": True}),
        ("mcap", "*.mcap", {}),
        ("one.bag", "", {"odometry": "tf", "mount": MOUNT, "upside_down": True}),
        ("year_off", "", {"scan_shift_s": 31_536_000}),
    ],
)
def test_every_kind_of_bag_is_tracked(tmp_path, name, part, options):
    truths = write_bag(tmp_path / name, **options)
    trajectory = assert_tracks(next((tmp_path / name).glob(part)) if part else tmp_path / name, truths, 0.01)
    assert trajectory.entries[0].stamp_text == f"{EPOCH_S + options.get('scan_shift_s', 0)}.025000000"


def test_a_bag_with_several_lidars_needs_a_choice(tmp_path):
    truths = write_bag(tmp_path / "bag", scan_topics=("/front", "/rear"))
    with pytest.raises(ConfigError, match="/front, /rear with --scan-topic"):
        only(ScanReading, tmp_path / "bag")
    with pytest.raises(ConfigError, match="did you mean '/rear'"):
        only(ScanReading, tmp_path / "bag", scan_topic="/raer")
    assert_tracks(tmp_path / "bag", truths, scan_topic="rear")


@pytest.mark.parametrize(
    ("options", "cause"), [({"odometry": None}, "no Odometry"), ({"scan_topics": ()}, "no LaserScan")]
)
def test_a_bag_that_lacks_a_sensor_is_refused(tmp_path, options, cause):
    write_bag(tmp_path / "bag", **options)
    with pytest.raises(ConfigError, match=cause):
        only(ScanReading, tmp_path / "bag")


@pytest.mark.parametrize("name", ["a.log", "a.bag", "a.db3", "a.mcap", "a.jsonl", "metadata.yaml"])
@pytest.mark.parametrize("content", [b"", b"\x1f\x8b\x08 not gzip", bytes(range(256)) * 9])
def test_a_file_with_nothing_readable_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConfigError, match=str(tmp_path)):
        only(ScanReading, tmp_path / name)
