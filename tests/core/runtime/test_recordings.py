import errno
import json
import shutil
import threading
import time

import pytest
from live_stack import eventually
from mcap.reader import make_reader
from zenrig import ConfigError, Velocity, topics
from zenrig.core.messages.topic import Packet, Parcel
from zenrig.core.robot import load_robot, read_robot
from zenrig.core.runtime import journal as journal_module
from zenrig.core.runtime.checkpoint import schedule, state
from zenrig.core.runtime.holes import span_of
from zenrig.core.runtime.journal import BackgroundJournal, Journal
from zenrig.core.runtime.lockstep import LockStep, NodeCrashed
from zenrig.core.runtime.logfile import JsonLinesWriter, McapWriter, Stored, read_log_file
from zenrig.core.runtime.recording import begin_recording, read_messages
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.stack import assemble
from zenrig.core.runtime.steps import opens_with_checkpoint

ROBOT = """
extends: rover
nodes:
  camera: {enabled: false}
  own: own.py
"""
OWN = """
import time
from zenrig import *

class Reading(Message):
    clock_s: float
    nearest_m: float

READING = Topic("own/reading", Reading)

class Own(Node):
    @on(topics.LIDAR)
    async def look(self, scan):
        clock_s = await self.off_loop(time.time)
        self.publish(READING, Reading(clock_s=clock_s, nearest_m=scan.range_at(0) + {change}))
"""


def record(folder, change="0", journal_class=Journal, script=lambda runner: runner.run(3), robot=ROBOT):
    (folder / "code").mkdir()
    (folder / "code" / "robot.yaml").write_text(robot)
    (folder / "code" / "own.py").write_text(OWN.format(change=change))
    stack, journals = assemble(read_robot(folder / "code"), seed=5), []
    begin_recording(folder / "run", stack.setup)

    def open_journal(node, incarnation):
        journals.append(journal_class(folder / "run", stack.setup.robot, node, incarnation))
        return journals[-1]

    runner = LockStep(stack.setup, stack.blueprints, open_journal)
    for tenth in range(20):
        runner.at(tenth / 10, lambda: runner.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.2)))
    try:
        script(runner)
    finally:
        for journal in journals:
            journal.close()
    return folder / "run"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("recorded"))


def reports(result):
    return {report.node: report for report in result.nodes}


def test_every_output_replays_byte_for_byte_with_outside_commands_and_unrepeatable_work(recording):
    result = verify(recording)
    assert result.identical and result.complete and not any(report.skipped for report in result.nodes)
    assert result.outputs == sum(stored.role == "output" for stored in read_messages(recording)) > 500
    assert reports(result)["own"].outputs >= 25


def test_changed_code_is_caught_at_its_node_step_and_field(recording, tmp_path):
    (tmp_path / "own.py").write_text(OWN.format(change="1e-9 * (self.now_s > 1)"))
    result = verify(recording, code=tmp_path)
    first = result.first_difference
    assert not result.identical and (first.node, first.topic, first.field) == (
        "own",
        "own/reading",
        "nearest_m",
    )
    assert 1 < first.time_s < 1.2 and first.step > 15
    assert first.replayed - first.recorded == pytest.approx(1e-9, rel=0.01)


def test_messages_come_back_in_time_order_and_once_each(recording):
    stored = list(read_messages(recording))
    assert [s.time_s for s in stored] == sorted(s.time_s for s in stored)
    assert sum(s.topic == "cmd/velocity" for s in stored) == 20


def test_a_journal_is_ordinary_mcap_with_json_schemas(recording):
    with next(recording.glob("lidar.*")).open("rb") as file:
        schema, channel, message = next(make_reader(file).iter_messages(topics=["rover/sensor/lidar"]))
    assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
    assert json.loads(message.data).keys() == json.loads(schema.data)["properties"].keys()


def test_a_missing_journal_is_a_listed_gap_and_no_journal_is_a_failure(recording, tmp_path):
    copy = shutil.copytree(recording, tmp_path / "copy")
    next(copy.glob("imu.*")).unlink()
    found = reports(verify(copy))
    assert found["imu"].gap and "sensor/imu" in found["estimator"].gap and not found["drive"].gap
    next(copy.glob("planner.*")).write_bytes(b"")
    assert "empty" in reports(verify(copy))["planner"].gap and not verify(copy).complete
    for file in copy.glob("*.mcap"):
        file.unlink()
    assert not verify(copy).identical


def test_a_crash_replays_as_the_same_crash(tmp_path):
    with pytest.raises(NodeCrashed):
        record(tmp_path, change="1 / (self.now_s < 1)")
    result = verify(tmp_path / "run")
    assert result.identical and "ZeroDivisionError" in reports(result)["own"].raised


def test_consumers_replay_through_the_outputs_that_a_killed_node_lost(tmp_path):
    run = record(tmp_path, journal_class=BackgroundJournal, script=lambda runner: runner.run(0.9))
    next(run.glob("lidar.*")).write_bytes(b"")
    found = reports(verify(run))
    assert found["lidar"].steps == 0 and found["own"].outputs > 5 and not found["drive"].gap


@pytest.mark.parametrize("frames", [False, True])
def test_the_tag_detector_is_verified_only_when_frames_are_recorded(tmp_path, frames):
    robot = f"extends: rover\nrecording: {{frames: {frames}}}"
    result = verify(record(tmp_path, robot=robot, script=lambda runner: runner.run(0.5)))
    assert result.identical and bool(reports(result)["tags"].skipped) != frames
    assert bool(reports(result)["camera"].outputs) == frames


def test_a_source_is_still_skipped_and_no_gap_once_the_cap_has_dropped_its_start(tmp_path):
    class Hasty(Journal):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self._segment_bytes = 1

        def commit(self):
            super().commit()
            if self._node == "tags":
                self._write(self._take())

    run = record(tmp_path, journal_class=Hasty, robot="extends: rover", script=lambda runner: runner.run(1))
    for segment in sorted(run.glob("tags.*.mcap"))[:2]:
        segment.unlink()
    (tags,) = verify(run, nodes=["tags"]).nodes
    assert tags.skipped and not tags.gap


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("manifest.json", b"{", "manifest.json: missing or damaged"),
        ("manifest.json", b'{"format": 99}', "format 99.*upgrade"),
        ("map.npz", b"junk", "map.npz: missing or damaged"),
        ("drive.0.0000.mcap", b"junk\n", "drive.0.0000.mcap"),
    ],
)
def test_a_damaged_recording_is_named(recording, tmp_path, file, content, message):
    copy = shutil.copytree(recording, tmp_path / "copy")
    (copy / file).write_bytes(content)
    with pytest.raises(ConfigError, match=message):
        verify(copy)


@pytest.mark.parametrize("writer_class", [McapWriter, JsonLinesWriter])
def test_a_file_cut_at_any_byte_gives_all_that_was_flushed(tmp_path, writer_class):
    path, sizes = tmp_path / "log", []
    messages = [
        Stored(n / 4, "own/thing", Packet(b'{"version":1,"n":%d}' % n, bytes([n]) * n)) for n in range(4)
    ]
    writer = writer_class(path.open("wb"), "rover")
    for stored in messages:
        writer.write(stored)
        writer.flush()
        sizes.append(path.stat().st_size)
    writer.close()
    whole = path.read_bytes()
    for size in range(sizes[0], len(whole) + 1):
        path.write_bytes(whole[:size])
        recovered = list(read_log_file(path))
        assert recovered == messages[: len(recovered)] and len(recovered) >= sum(s <= size for s in sizes)


def test_a_flipped_bit_is_noticed(recording, tmp_path):
    content = bytearray(next(recording.glob("lidar.*")).read_bytes())
    content[len(content) // 3] ^= 1
    (tmp_path / "flipped.mcap").write_bytes(content)
    with pytest.raises(ConfigError, match=r"flipped\.mcap: damaged"):
        list(read_log_file(tmp_path / "flipped.mcap"))


def test_a_full_disk_is_reported_and_the_queue_stays_bounded(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(McapWriter, "flush", full)
    monkeypatch.setattr(journal_module, "MAX_BACKLOG_BYTES", 100_000)
    journal = BackgroundJournal(tmp_path, load_robot("rover"), "drive", 0)
    journal.step(0.0, "start")
    journal.commit()
    while not journal.trouble:
        time.sleep(0.01)
    assert "No space left" in journal.trouble
    for _ in range(1000):
        journal.step(1.0, "tick")
        journal.output(Parcel(topics.CMD_VELOCITY, Velocity()))
        journal.commit()
    assert "left out" in journal.trouble
    journal.close()


def test_steps_reach_the_disk_while_a_checkpoint_is_still_encoded(tmp_path, monkeypatch):
    release, pack = threading.Event(), state._pack
    monkeypatch.setattr(state, "_pack", lambda *copy: release.wait(30) and pack(*copy))
    monkeypatch.setattr(schedule, "SEGMENT_S", 0.5)

    def script(runner):
        runner.run(0.9)
        segment = tmp_path / "run" / "drive.0.0001.mcap"
        try:
            eventually(lambda: segment.exists() and span_of(segment).to_s > 0.85, 10)
            assert not opens_with_checkpoint(segment)
        finally:
            release.set()

    run = record(tmp_path, journal_class=BackgroundJournal, script=script)
    assert opens_with_checkpoint(run / "drive.0.0001.mcap") and not list(run.glob("*.draft"))
    assert all(report.difference is None and not report.gaps for report in verify(run).nodes)
