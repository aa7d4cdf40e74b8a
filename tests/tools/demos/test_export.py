"""Exports, read back with pyarrow, PyAV and protobuf. `make readers` uses the formats' own readers."""

import errno
import json
import struct
import sys
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from hypothesis import given
from hypothesis import strategies as st
from made_demos import made_demos, made_episode
from zenrig.core.demos.folder import Demos
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.hal.drivers.so101_file import NAMES, Calibration, Joint
from zenrig.tools.cli import run
from zenrig.tools.demos import lerobot_files
from zenrig.tools.demos.export import write_folder
from zenrig.tools.demos.export_takes import Takes
from zenrig.tools.demos.lerobot import write_lerobot
from zenrig.tools.demos.lerobot_stats import Histogram
from zenrig.tools.demos.rlds import identity_of, write_rlds
from zenrig.tools.demos.rlds_records import example, record


@pytest.fixture
def demos(tmp_path):
    """Bob's is held out, and the third failed."""
    demos = Demos(tmp_path / "demos")
    for seed, facts in enumerate([{"demonstrator": "bob"}, {"instruction": "put"}, {"success": False}, {}]):
        demos.add(made_episode(seed, duration_s=0.6, cameras=("wrist", "overhead"), **facts))
    demos.set(test_demonstrators=["bob"])
    return demos


@pytest.fixture
def export(tmp_path, capsys):
    def export(demos, *options, status=0):
        assert (
            run(["demos", "export", str(demos.path), "-o", str(tmp_path / "out"), "--json", *options])
            == status
        )
        assert not list(tmp_path.glob(".export*"))
        return json.loads(capsys.readouterr().out)

    return export


def table(folder):
    return pq.read_table(folder, partitioning=None).to_pydict()


def fields(message):
    return [(field.field_number, field.data) for field in UnknownFieldSet(Empty.FromString(message))]


def features_of(message):
    """Each name with the kind of its list, and that list's entries."""
    entries = (dict(fields(entry)) for _, entry in fields(fields(message)[0][1]))
    kinds = {entry[1].decode(): fields(entry[2])[0] for entry in entries}
    return {name: (kind, [data for _, data in fields(values)]) for name, (kind, values) in kinds.items()}


def test_lerobot_gets_the_successes_with_the_train_split_first(demos, export, tmp_path):
    assert export(demos)["failed_left_out"] == 1
    info = json.loads((tmp_path / "out/meta/info.json").read_text())
    episodes, data = table(tmp_path / "out/meta/episodes"), table(tmp_path / "out/data")
    assert info["splits"] == {"train": "0:2", "test": "2:3"}
    assert not [key for key in info["features"] if "depth" in key]  # LeRobot's policies would crash on it
    assert episodes["episode_id"] == ["000002", "000004", "000001"]
    assert episodes["demonstrator"] == ["ann", "ann", "bob"]
    assert table(tmp_path / "out/meta/tasks.parquet")["__index_level_0__"] == ["put", "lift the cube"]
    assert data["task_index"] == [0] * 7 + [1] * 14 and data["index"] == list(range(info["total_frames"]))
    actions = np.vstack([demos.load(name).steps().actions for name in episodes["episode_id"]])
    assert np.array(data["action"])[:, :5] == pytest.approx(np.degrees(actions[:, :5]), abs=1e-4)
    stats = json.loads((tmp_path / "out/meta/stats.json").read_text())
    assert stats["action"]["q90"] == pytest.approx(np.quantile(data["action"], 0.9, axis=0))


@pytest.mark.parametrize(
    ("size_mb", "max_s", "places"), [(0, 99, [(0, 0), (0, 1), (1, 0)]), (9, 1.5, [(0, 0), (0, 0), (0, 1)])]
)
def test_each_episode_is_where_its_row_says_and_depth_is_exact(
    size_mb, max_s, places, demos, tmp_path, monkeypatch
):
    monkeypatch.setattr(lerobot_files, "MAX_VIDEO_S", max_s)
    write_lerobot(Takes(demos), tmp_path, limits=lerobot_files.Limits(2, size_mb, size_mb))
    info, key = json.loads((tmp_path / "meta/info.json").read_text()), "observation.images.wrist_depth"
    for number, row in enumerate(pq.read_table(tmp_path / "meta/episodes").to_pylist()):
        data = {index: row[f"data/{index}"] for index in ("chunk_index", "file_index")}
        assert (
            table(tmp_path / info["data_path"].format(**data))["episode_index"].count(number) == row["length"]
        )
        place = {index: row[f"videos/{key}/{index}"] for index in ("chunk_index", "file_index")}
        assert tuple(place.values()) == places[number]
        from_s, to_s = (row[f"videos/{key}/{end}_timestamp"] - 0.01 for end in ("from", "to"))
        with av.open(tmp_path / info["video_path"].format(video_key=key, **place)) as video:
            depths_mm = [frame.to_ndarray() for frame in video.decode() if from_s < frame.time < to_s]
        pngs = demos.load(row["episode_id"]).cameras["wrist"].depth_pngs
        assert np.array_equal(depths_mm, [cv2.imdecode(np.frombuffer(png, np.uint8), -1) for png in pngs])


def test_the_gripper_is_the_percentage_that_its_servo_would_report(demos, export, tmp_path):
    joints = [
        Joint(id=number, homing_offset=0, range_min=2000, range_max=3300) for number in range(len(NAMES))
    ]
    (file := tmp_path / "arm.json").write_bytes((calibration := Calibration(tuple(joints))).to_bytes())
    export(demos, "--calibration", str(file), "--split", "test")
    widths_m = demos.load("1").steps().states[:, -1]
    for width_m, state in zip(widths_m, table(tmp_path / "out/data")["observation.state"], strict=True):
        assert state[-1] == pytest.approx((calibration.positions((0,) * 5, width_m)[-1] - 2000) / 13, abs=0.1)


def test_another_arm_keeps_its_units_and_needs_no_camera(export, tmp_path):
    demos = made_demos(tmp_path / "demos", 1, joints=("a", "b"), cameras=(), robot="mine")
    assert export(demos)["names"] == ["a.pos", "b.pos", "gripper.pos"]
    assert table(tmp_path / "out/data")["action"] == pytest.approx(demos.load("1").steps().actions, abs=1e-6)


def test_histograms_add_up_to_the_statistics_of_all_the_pixels():
    pictures = np.random.default_rng(0).integers(0, (50, 100, 256), (4, 9, 11, 3), np.uint8)
    whole, part = Histogram(3, 256, 1 / 255), Histogram(3, 256, 1 / 255)
    list(whole.counting(pictures[:1])), list(part.counting(pictures[1:]))
    whole.add(part)
    stats, pixels = whole.stats(), pictures.reshape(-1, 3) / 255
    for name in ("min", "max", "mean", "std"):
        assert np.ravel(stats[name]) == pytest.approx(getattr(pixels, name)(0))
    assert np.ravel(stats["q90"]) == pytest.approx(np.quantile(pixels, 0.9, 0, method="inverted_cdf"))
    assert stats["count"] == [4]


def test_rlds_has_the_recorded_pictures_in_shards_that_its_info_lists(demos, tmp_path):
    write_rlds(Takes(demos, failed=True), tmp_path, "lift", "1.0.0", shard_bytes=1)
    splits = json.loads((tmp_path / "dataset_info.json").read_text())["splits"]
    assert {split["name"]: split["shardLengths"] for split in splits} == {"train": ["1"] * 3, "val": ["1"]}
    features = features_of((tmp_path / "lift-train.tfrecord-00001-of-00003").read_bytes()[12:-4])
    episode = demos.load("3")
    assert features["steps/observation/image"] == (1, list(episode.cameras["overhead"].jpegs))
    assert features["steps/observation/wrist_depth"] == (1, list(episode.cameras["wrist"].depth_pngs))
    assert features["steps/action"] == (2, [episode.steps().actions.astype("<f4").tobytes()])
    assert features["steps/is_last"] == (3, [bytes(6) + b"\1"])
    assert features["steps/is_terminal"] == (3, [bytes(7)])


@given(st.lists(st.binary(max_size=300)), st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1))
def test_protobuf_reads_an_example_back(blobs, numbers):
    from onnx import TensorProto  # whose `int64_data`, field 7, is packed as an Int64List's values are

    message = example({"blobs": blobs, "numbers": np.array(numbers, np.int64)})
    assert features_of(message)["blobs"] == (1, blobs)
    packed = fields(dict(fields(fields(fields(message)[0][1])[1][1]))[2])[0][1]
    assert list(TensorProto.FromString(b"\x3a" + packed[1:]).int64_data) == numbers


def test_a_record_ends_with_the_masked_crc32c_of_its_content():
    length, _, content, masked = struct.unpack("<QI9sI", record(b"123456789"))
    rotated = (masked - 0xA282EAD8) % 2**32
    assert (length, content, (rotated << 15 | rotated >> 17) % 2**32) == (9, b"123456789", 0xE3069283)


@pytest.mark.parametrize(
    ("path", "identity"),
    [
        ("/a/My Lift-2", ("my_lift_2", "1.0.0")),
        ("/lift/2.1.0", ("lift", "2.1.0")),
        ("/7é", ("demos_7", "1.0.0")),
    ],
)
def test_the_folder_names_an_rlds_dataset(path, identity):
    assert identity_of(Path(path)) == identity


@pytest.mark.parametrize(
    ("odd", "cause", "cure"),
    [
        ({"rate_hz": 20}, "000001 has 10.0 and 000002 has 20.0; add --rate-hz", ["--rate-hz", "5"]),
        ({"depth": False}, "000002 has camera 64×48; omit --depth", []),
        ({"size": (32, 32)}, "000002 has camera 32×32 with depth; keep them in separate folders", None),
        ({"robot": "rebot"}, "000001 has so101-learner and 000002 has rebot", None),
    ],
)
def test_a_mixed_set_is_refused_with_the_cause_and_leaves_nothing(odd, cause, cure, export, tmp_path):
    demos = made_demos(tmp_path / "demos", 1, duration_s=0.4)
    demos.add(made_episode(1, duration_s=0.4, **odd))
    assert cause in export(demos, "--depth", status=2)["reason"] and not (tmp_path / "out").exists()
    assert cure is None or export(demos, *cure)["episodes"] == 2


@pytest.mark.parametrize(
    ("made", "options", "cause"),
    [
        ({"success": False}, [], "add --failed"),
        ({}, ["--split", "test"], "no episodes in the test split"),
        ({"rate_hz": 7.5}, [], "whole number"),
        ({}, ["--rate-hz", "0"], "rate_hz"),
        ({"size": (8, 8)}, [], "16 pixels"),
        ({"cameras": ("a", "a_depth")}, ["--depth"], "omit --depth"),
        ({}, ["--format", "rlds", "--calibration", "arm.json"], "is for --format lerobot"),
    ],
)
def test_what_cannot_be_exported_is_refused(made, options, cause, export, tmp_path):
    demos = made_demos(tmp_path / "demos", 1, duration_s=0.4, **made)
    assert cause in export(demos, *options, status=2)["reason"]


@pytest.mark.parametrize("format", ["lerobot", "rlds"])
def test_a_damaged_picture_is_named(format, export, tmp_path):
    episode, demos = made_episode(duration_s=0.4), Demos(tmp_path / "demos")
    first, *others = (footage := episode.cameras["camera"]).depth_pngs
    demos.add(replace(episode, cameras={"camera": replace(footage, depth_pngs=(*others, first[:-99]))}))
    refusal = export(demos, "--format", format, "--depth", status=2)
    assert "000001: the picture of camera at step 4" in refusal["reason"]


def test_a_missing_library_names_the_extra(demos, export, monkeypatch):
    monkeypatch.setitem(sys.modules, "zenrig.tools.demos.lerobot", None)
    assert "needs an extra" in export(demos, status=2)["reason"]


def test_files_that_are_there_or_come_meanwhile_are_kept(tmp_path):
    (output := tmp_path / "out").mkdir()
    with pytest.raises(ZenrigError, match="nothing was written"):
        write_folder(output, lambda _: (output / "mine").write_text("mine"))
    for taken in (output, output / "mine"):
        with pytest.raises(ConfigError, match="exists already"):
            write_folder(taken, pytest.fail)
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "mine"]


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_export_that_is_cut_short_leaves_nothing(mishap, tmp_path):
    def write(draft):
        (draft / "half").touch()
        raise mishap

    with pytest.raises((KeyboardInterrupt, ZenrigError)):
        write_folder(tmp_path / "out", write)
    assert not list(tmp_path.iterdir())
