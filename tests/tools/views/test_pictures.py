import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from made_recordings import TURNED, estimate, make_recording, room, safety, stored, truth, write_log
from PIL import Image
from zenrig import LaserScan, Pose2, topics
from zenrig.core.messages import navigation
from zenrig.core.messages.mapping import MapUpdate
from zenrig.core.safety import rules
from zenrig.core.vision.canvas import BLUE, RED, WALL
from zenrig.core.world import KeepOut, Landmarks
from zenrig.tools import cli
from zenrig.tools.timeline import load_timeline
from zenrig.tools.views.pictures import save_picture
from zenrig.tools.views.run_map import RunMap


def drive(duration_s):
    return [estimate(duration_s * k / 50, TURNED @ Pose2(1 + k * 0.1, 2)) for k in range(51)]


def picture_of(folder, messages, **world):
    save_picture(load_timeline(make_recording(folder / "run", messages, **world)), folder / "out.png")
    return cv2.imread(str(folder / "out.png")).astype(int)[70:-45]  # the map, without heading and legend


def where(image, colour):
    return np.argwhere(np.abs(image - colour).max(axis=2) < 12)


def test_each_frame_shows_the_map_of_its_time_in_its_place(tmp_path):
    east_half = room(TURNED @ Pose2(5, 0), columns=100)
    updates = [stored(k, topics.MAP, MapUpdate.of(grid, {})) for k, grid in enumerate((east_half, room()), 1)]
    run = RunMap(load_timeline(make_recording(tmp_path / "run", updates)), (800, 600))
    for time_s, west_m in ((1.5, 5.0), (2.0, 0.0)):
        columns = where(run.draw(time_s, all_paths=False)[:-40].astype(int), WALL)[:, 1]
        edges_px = [run.view.pixels((TURNED @ Pose2(x_m, 3))[:2])[0] for x_m in (west_m, 10.0)]
        assert [columns.min(), columns.max()] == pytest.approx(edges_px, abs=3)


def test_on_a_turned_map_the_robot_its_scan_and_a_zone_lie_where_they_belong(tmp_path):
    scan = LaserScan(angle_min_rad=np.pi / 2, angle_step_rad=0, range_max_m=9, ranges_m=[3.0])
    zone = KeepOut(outline=TURNED.apply(np.array([(7, 1), (9, 1), (9, 2), (7, 2)])).tolist())
    messages = [estimate(1, TURNED @ Pose2(2, 1.5)), stored(1, topics.LIDAR, scan)]
    image = picture_of(tmp_path, messages, landmarks=Landmarks(keep_out=[zone]))
    dark = np.abs(image - WALL).max(axis=2) < 12
    rows, columns = np.flatnonzero(dark.mean(axis=1) > 0.5), np.flatnonzero(dark.mean(axis=0) > 0.5)

    def in_room_m(pixels):
        return (pixels[:, ::-1] - (columns[0], rows[-1])) * (1, -1) * 10 / np.ptp(columns)

    assert in_room_m(where(image, BLUE)).mean(axis=0) == pytest.approx((2, 1.5), abs=0.03)
    red_m = in_room_m(where(image, RED))
    assert red_m[red_m[:, 0] < 5].mean(axis=0) == pytest.approx((2, 4.5), abs=0.03)
    tinted_m = in_room_m(np.argwhere((image[..., 2] - image[..., 0] > 15) & (image[..., 0] > 200)))
    assert np.median(tinted_m, axis=0) == pytest.approx((8, 1.5), abs=0.03)


def test_a_large_map_is_cropped_to_the_run(tmp_path):
    image = picture_of(tmp_path, drive(5), grid=room(rows=3000, columns=3000))
    assert np.ptp(where(image, BLUE)[:, 1]) > image.shape[1] / 3


def test_far_poses_empty_scans_odd_text_and_bad_messages_still_give_a_picture(tmp_path):
    latch = rules.ESTOP(detail="\0\n停止 🛑" * 200)
    messages = [
        estimate(1, Pose2(1e8, -1e8)),
        truth(1, Pose2(-1e8, 0), obstacles=[(1e8, 0, 1e8)]),
        safety(2, latch, latch),
        stored(2, topics.LIDAR, LaserScan(angle_min_rad=0, angle_step_rad=0, range_max_m=1, ranges_m=[])),
        stored(2, topics.PATH, navigation.Path(points_m=[(0, 0)])),
        stored(2, topics.PATH, navigation.Path(points_m=[(-1e8, 0), (1e8, 1e8)])),
        stored(2, topics.PATH, b"{"),
    ]
    assert len(where(picture_of(tmp_path, messages), WALL)) > 1000


def test_a_gif_of_ten_hours_is_short_and_ends_with_the_whole_trail(tmp_path):
    timeline = load_timeline(make_recording(tmp_path / "run", drive(36_000), room(rows=40)))
    save_picture(timeline, tmp_path / "out.gif")
    with Image.open(tmp_path / "out.gif") as gif:
        assert 200 < gif.n_frames <= 251
        first = np.array(gif.convert("RGB"), int)[70:-45, :, ::-1]
        gif.seek(gif.n_frames - 1)
        last = np.array(gif.convert("RGB"), int)[70:-45, :, ::-1]
    assert np.ptp(where(first, BLUE)[:, 1]) < 50 < 400 < np.ptp(where(last, BLUE)[:, 1])


def test_a_short_run_s_video_plays_in_real_time(tmp_path):
    save_picture(load_timeline(make_recording(tmp_path / "run", drive(1))), tmp_path / "out.mp4")
    video = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert video.read()[0]
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) / video.get(cv2.CAP_PROP_FPS) == pytest.approx(3, abs=0.1)


def test_run_draws_each_seed_and_leaves_no_recording(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("s.yaml").write_text("changes: {nodes: {camera: {enabled: false}}}\nsteps: [{wait: 1}]")
    assert cli.run(["run", "s.yaml", "--seeds", "2", "--picture", "out.jpg", "--json"]) == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [(run["picture"], run["recording"]) for run in runs] == [
        (f"out-seed-{n}.jpg", None) for n in (0, 1)
    ]
    assert all(cv2.imread(run["picture"]).shape[1] > 1000 for run in runs)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run kitchen --picture out.svg", "must end in"),
        ("run kitchen --picture nowhere/out.png", "does not exist"),
        ("replay run --picture out.png --export out.txt", "must end in .mcap"),
        ("replay run --export run/drive.0.0000.mcap", "outside the recording"),
        ("replay log.mcap --export log.mcap", "outside the recording"),
        ("replay log.mcap --picture out.png", "holds no map"),
        ("replay run --picture out.png --verify", "don't go with"),
        ("replay empty --picture out.png", "no readable message"),
        ("replay empty --export out.mcap", "no readable message"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    make_recording(tmp_path / "run", drive(1))
    make_recording(tmp_path / "empty", [])
    write_log(tmp_path / "log.mcap", drive(1))
    assert cli.run(arguments.split()) == 2 and message in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"run", "empty", "log.mcap"}
