import base64
import json
import math
import os

import cv2
import numpy as np
import pytest
from made_recordings import TURNED, estimate, make_recording, room, safety, stored, truth, write_log
from mcap.reader import make_reader
from zenrig import LaserScan, Pose2, topics
from zenrig.core.messages.log import LogLine
from zenrig.core.messages.mapping import MapUpdate
from zenrig.core.messages.navigation import Particles, Path
from zenrig.core.messages.sensors import Frame, Intrinsics
from zenrig.core.messages.topic import TABLE, Packet
from zenrig.core.runtime.logfile import Stored
from zenrig.core.runtime.recording import read_setup
from zenrig.core.safety import rules
from zenrig.tools.views.export import export_mcap
from zenrig.tools.views.foxglove_schemas import own_schema

TYPES = {"object": dict, "array": list, "string": str, "number": float | int, "integer": int, "boolean": bool}


def check(value, schema):
    assert isinstance(value, TYPES[schema["type"]])
    for name in schema.get("properties", {}).keys() & (value if isinstance(value, dict) else ()):
        check(value[name], schema["properties"][name])
    for item in value if "items" in schema else ():
        check(item, schema["items"])


def exported(source):
    """By topic: the schema's name, the log time and the message. Each is checked against its schema."""
    output, found = source.parent / "out.mcap", {}
    export_mcap(source, output)
    with output.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_summary().chunk_indexes
        for schema, channel, message in reader.iter_messages():
            fields = json.loads(message.data, parse_constant=pytest.fail)
            check(fields, json.loads(schema.data))
            found.setdefault(channel.topic, []).append((schema.name, message.log_time / 1e9, fields))
    return found


def planar(position, rotation):
    return Pose2(position["x"], position["y"], 2 * math.atan2(rotation["z"], rotation["w"]))


@pytest.mark.parametrize("step_rad", [0.3, -0.3])
def test_a_scan_s_hits_reach_the_same_points_through_the_exported_frames(tmp_path, step_rad):
    scan = LaserScan(
        angle_min_rad=1,
        angle_step_rad=step_rad,
        range_max_m=9,
        ranges_m=[1, math.inf, 2, math.nan, 9, 3, 4],
        base_from_lidar=Pose2(0.2, 0.1, 2),
    )
    found = exported(make_recording(tmp_path / "run", [estimate(5, TURNED), stored(5, topics.LIDAR, scan)]))
    frames = {
        (t["parent_frame_id"], t["child_frame_id"]): planar(t["translation"], t["rotation"])
        for *_, t in found["/tf"]
    }
    [(name, _, sweep)] = found["/sensor/lidar"]
    assert name == "foxglove.LaserScan" and sweep["start_angle"] < sweep["end_angle"]
    angles, ranges = np.linspace(sweep["start_angle"], sweep["end_angle"], 7), np.array(sweep["ranges"])
    points = (np.column_stack((np.cos(angles), np.sin(angles))) * ranges[:, None])[ranges > 0]
    on_map = (frames["map", "base"] @ frames["base", sweep["frame_id"]]).apply(points)
    assert on_map[:: 1 if step_rad > 0 else -1] == pytest.approx(TURNED.apply(scan.points()), abs=1e-4)


def test_the_map_comes_first_on_the_calendar_clock_with_its_cells_and_origin(tmp_path):
    grid = room()
    grid.cells[10, 50] = 100
    folder = make_recording(
        tmp_path / "run", [estimate(9000, TURNED), estimate(9002.5, TURNED)], grid, started_s=9000
    )
    found, started_s = exported(folder), read_setup(folder)[1].started.timestamp()
    [(_, time_s, fields)] = found["/map"]
    assert time_s == pytest.approx(started_s, abs=1e-3)
    assert planar(*fields["pose"].values()) == pytest.approx(TURNED)
    cells = np.frombuffer(base64.b64decode(fields["data"]), np.uint8).reshape(-1, fields["row_stride"])
    assert ((cells[:, :: fields["cell_stride"]] < 100) == (grid.cells == 100)).all()
    stamp = found["/nav/pose"][1][2]["timestamp"]
    assert stamp["sec"] + stamp["nsec"] / 1e9 == pytest.approx(started_s + 2.5, abs=1e-3)


def test_a_growing_map_is_exported_as_it_was_at_each_time(tmp_path):
    updates = [stored(k, topics.MAP, MapUpdate.of(room(columns=50 * k), {})) for k in (1, 2)]
    found = exported(make_recording(tmp_path / "run", updates))
    assert [fields["column_count"] for *_, fields in found["/map"]] == [200, 50, 100]


def test_every_kind_of_message_is_converted_or_passed_and_bad_ones_are_counted(tmp_path):
    frame = Frame(
        rgb=np.full((8, 16, 3), (250, 0, 0), np.uint8),
        intrinsics=Intrinsics(fx_px=9, fy_px=9, cx_px=8, cy_px=4),
    )
    messages = [
        stored(1, topics.CAMERA, frame),
        stored(1, topics.PATH, Path(points_m=[(0, 0), (0, 1)])),
        stored(2, topics.PATH, Path(points_m=[])),
        stored(1, topics.PARTICLES, Particles(poses=[(1, 2, 0.5)])),
        stored(1, topics.LOG, LogLine(level="warning", text="careful")),
        truth(1, TURNED),
        safety(1, rules.OBSTACLE_STOP()),
        Stored(1, "mine/own", Packet(b'{"level":0.5,"none":null}')),
        stored(1, topics.LIDAR, b"{}"),
        stored(1, topics.IMU, b'{"yaw_rate_rps":NaN}'),
    ]
    folder = make_recording(tmp_path / "run", messages)
    found = exported(folder)
    first = {topic: entries[0][2] for topic, entries in found.items()}
    jpeg = np.frombuffer(base64.b64decode(first["/sensor/camera"]["data"]), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[4, 8].tolist() == pytest.approx((0, 0, 250), abs=5)
    assert first["/sensor/camera_calibration"]["P"] == [9, 0, 8, 0, 0, 9, 4, 0, 0, 0, 1, 0]
    assert first["/tf"]["child_frame_id"] == "camera"
    assert planar(*first["/nav/path"]["poses"][1].values()) == pytest.approx((0, 1, math.pi / 2))
    assert planar(*first["/nav/particles"]["poses"][0].values()) == pytest.approx((1, 2, 0.5))
    assert found["/nav/path"][1][2]["poses"] == [] and first["/log/text"]["level"] == 3
    assert first["/safety/status"]["intervention"]["rule"] == "obstacle" and first["/mine/own"] == {
        "level": 0.5
    }
    assert {"/sim/pose", "/sim/state"} <= found.keys()
    assert export_mcap(folder, tmp_path / "again.mcap").invalid == 2


def test_a_logger_s_file_exports_without_a_map_and_ends_at_its_last_write(tmp_path):
    log = write_log(tmp_path / "log.mcap", [estimate(50, TURNED), estimate(60, TURNED)])
    os.utime(log, (1.8e9, 1.8e9))
    found = exported(log)
    assert "/map" not in found and [entry[1] for entry in found["/nav/pose"]] == [1.8e9 - 10, 1.8e9]


def test_no_schema_has_references_or_unions_which_viewers_refuse():
    for topic in TABLE:
        text = json.dumps(own_schema(topic, {})[1])
        assert "stamp_s" in text and not any(word in text for word in ("$ref", "anyOf", "prefixItems"))
