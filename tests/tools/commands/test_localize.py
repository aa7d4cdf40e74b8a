import json
import math

import cv2
import numpy as np
import pytest
from drives import hall
from rig import Rig, box_world
from sensor_logs import ODOM_FROM_MAP, carmen_lines, truth_at, write_map
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.topic import encode
from zenrig.core.runtime.logfile import JsonLinesWriter, Stored
from zenrig.tools.commands.localize import localize

TRUTHS = [truth_at(time_s / 2) for time_s in range(14)]


def run(folder, capsys, lines, world=None, **options):
    (folder / "log").write_text("\n".join(lines))
    localize(folder / "log", map=write_map(folder, world), output=folder / "out.tum", json=True, **options)
    return json.loads(capsys.readouterr().out), np.loadtxt(folder / "out.tum")


def worst_error_m(tum, truths):
    return np.hypot(*(tum[:, 1:3] - np.array(truths)[:, :2]).T).max()


def test_without_a_start_every_scan_gets_its_pose_by_back_filling(tmp_path, capsys):
    summary, tum = run(tmp_path, capsys, carmen_lines(TRUTHS))
    assert summary["scans"] == 14 and summary["found"]["scan"] > 0 and summary["tracked_share"] < 1
    assert worst_error_m(tum, TRUTHS) < 0.02
    assert 2 * np.arctan2(tum[:, 6], tum[:, 7]) == pytest.approx([pose.yaw_rad for pose in TRUTHS], abs=0.01)


def test_the_scans_after_a_carry_are_mended_too(tmp_path, capsys):
    truths = TRUTHS[:6] + [Pose2(10, 6, math.pi) @ Pose2(0.0, 0.4 * step) for step in range(8)]
    wheels = TRUTHS[:6] + [TRUTHS[5] @ Pose2(0.0, 0.4 * step) for step in range(8)]
    summary, tum = run(tmp_path, capsys, carmen_lines(truths, wheels=wheels), start="2,2,-0.1")
    assert summary["times_lost"] == 1 and worst_error_m(tum, truths) < 0.03


@pytest.mark.parametrize("value", [1e256, math.nan])
@pytest.mark.parametrize("index", [0, 7])
def test_a_bad_odometry_sample_is_listed_and_does_no_harm(tmp_path, capsys, value, index):
    wheels = [ODOM_FROM_MAP @ truth for truth in TRUTHS]
    wheels[index] = Pose2(value, 0.0, 0.0)
    summary, tum = run(tmp_path, capsys, carmen_lines(TRUTHS, wheels=wheels), start="2,2,-0.1")
    assert f"scan {index}" in summary["faults"][0] and worst_error_m(tum, TRUTHS) < 0.02


def test_the_picture_shows_the_scans_on_the_walls(tmp_path, capsys):
    run(tmp_path, capsys, carmen_lines(TRUTHS), picture=tmp_path / "out.png")
    image = cv2.imread(str(tmp_path / "out.png")).astype(int)
    red, dark = image[..., 2] - image[..., 1] > 150, image.max(axis=2) < 60
    to_wall_px = cv2.distanceTransform((~dark).astype(np.uint8), cv2.DIST_L2, 5)
    assert red.sum() > 1000 and to_wall_px[red].max() < 10


def test_a_log_that_is_never_placed_fails_after_writing_its_guesses(tmp_path, capsys):
    lines = carmen_lines(TRUTHS[:5], grid=box_world().site.grid)
    with pytest.raises(ZenrigError, match="never found") as failure:
        run(tmp_path, capsys, lines, world=box_world())
    assert not isinstance(failure.value, ConfigError) and len(np.loadtxt(tmp_path / "out.tum")) == 5


def test_a_file_of_the_stacks_own_messages_is_tracked(tmp_path):
    rig = Rig(hall(), nodes=["simulator", "lidar", "imu", "drive"])
    truths = rig.collect(topics.SIM_STATE)
    with (tmp_path / "run.jsonl").open("wb") as file:
        writer = JsonLinesWriter(file, "rover")
        for topic in (topics.LIDAR, topics.ODOMETRY, topics.IMU):
            rig.watch(
                topic, lambda message, t=topic: writer.write(Stored(rig.now_s, t.name, encode(message)))
            )
        for _ in range(30):
            rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.8, angular_rps=0.1))
            rig.run(0.1)
    localize(tmp_path / "run.jsonl", map=write_map(tmp_path), output=tmp_path / "out.tum")
    tum, by_stamp = np.loadtxt(tmp_path / "out.tum"), {truth.stamp_s: truth.pose for truth in truths}
    assert len(tum) >= 29 and worst_error_m(tum, [by_stamp[stamp_s] for stamp_s in tum[:, 0]]) < 0.02


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": "1,north"}, "is not X,Y"),
        ({"start": "-40,2,0"}, "off the map"),
        ({"output": "nowhere/out.tum"}, "does not exist"),
        ({"output": "log"}, "overwritten"),
        ({"picture": "out.svg"}, "must end in"),
        ({}, "No such file"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, options, cause):
    options = {"output": "out.tum"} | options
    options = {key: value if key == "start" else tmp_path / value for key, value in options.items()}
    with pytest.raises(ConfigError, match=cause):
        localize(tmp_path / "log", map=write_map(tmp_path), **options)
    assert not (tmp_path / "out.tum").exists()
