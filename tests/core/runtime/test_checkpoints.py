import json
import threading
from collections import deque

import numpy as np
import pytest
from known_pose import KnownPose
from resuming import restored, shadow
from rig import Rig
from zenrig import Config, Input, Node, Output, Velocity, every, resumable, topics
from zenrig.core.messages.agent import Say
from zenrig.core.messages.errands import Route
from zenrig.core.messages.motion import HaltRequest
from zenrig.core.messages.sensors import Frame
from zenrig.core.runtime import checkpoint
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.checkpoint import schedule
from zenrig.core.runtime.journal import BackgroundJournal, Journal
from zenrig.core.runtime.logfile import read_log_file
from zenrig.core.runtime.recording import begin_recording, journals
from zenrig.core.runtime.replay import verify
from zenrig.core.vision.pinhole import from_field_of_view


class Wanderer(Node):
    """Written with no thought of checkpoints."""

    class Params(Config):
        speed_mps: float = 0.1

    velocity = Output(topics.CMD_VELOCITY)

    def start(self):
        self.turns = deque(maxlen=5)

    @every(0.5)
    async def wander(self):
        self.turns.append(self.rng.normal())
        await self.sleep(0.1)
        self.velocity.publish(Velocity(linear_mps=self.params.speed_mps, angular_rps=sum(self.turns) / 9))


class Poller(Node):
    async def start(self):
        await self.off_loop(self.open)
        await self.poll(0)

    def open(self):
        self.port = threading.Lock()

    @resumable
    async def poll(self, count):
        while True:
            self.bookmark(self.poll, count)
            count += await self.off_loop(lambda: int(not self.port.locked()), takes_s=0.7)
            self.info(f"{count} readings")


class Endless(Node):
    async def start(self):
        while True:
            await self.sleep(5.0)


class Locking(Wanderer):
    def start(self):
        super().start()
        self.lock = threading.Lock()


class Watcher(Wanderer):
    frame = Input(topics.CAMERA)


def record(folder, node, duration_s, journal_class=Journal, script=lambda rig: None):
    """The first record of each segment, the first step of each, and what the journal warned of."""
    journal, warnings = journal_class(folder, Rig(nodes=()).setup.robot, "own", 0), []
    journal.warn = warnings.append
    rig = Rig(nodes=(), extra={"own": node}, journals=lambda name, _: journal if name == "own" else None)
    script(rig)
    rig.run(duration_s)
    journal.close()
    segments = [list(read_log_file(path)) for path in journals(folder)["own", 0]]
    batches = [next(each for each in segment if each.role == "steps") for segment in segments]
    return (
        [each[0] for each in segments],
        [json.loads(each.packet.payload)["first"] for each in batches],
        warnings,
    )


@pytest.mark.parametrize("journal_class", [Journal, BackgroundJournal])
def test_each_later_segment_opens_with_a_checkpoint_of_the_step_before(tmp_path, journal_class):
    openings, first_steps, warnings = record(tmp_path, Wanderer, 100, journal_class)
    assert [stored.role for stored in openings[1:]] == ["checkpoint"] * 3 and not warnings
    assert [stored.sequence for stored in openings[1:]] == first_steps[1:]
    assert [stored.time_s for stored in openings[1:]] == pytest.approx([30, 60, 90], abs=1)


def test_a_node_that_cannot_be_saved_says_why_once_and_still_records(tmp_path):
    openings, first_steps, warnings = record(tmp_path, Locking, schedule.RETRY_S + 70)
    assert len(warnings) == 1 and "Locking.lock is a _thread.lock" in warnings[0]
    assert all(b"Locking.lock" in stored.packet.payload for stored in openings[1:])
    assert len(openings) > 10 and first_steps == sorted(set(first_steps))


def test_an_endless_sequence_without_a_bookmark_is_named(tmp_path):
    openings, _, warnings = record(tmp_path, Endless, schedule.PATIENCE_S + 200)
    assert len(warnings) == 1 and "Endless.start > Part.sleep" in warnings[0]
    assert {stored.role for stored in openings[1:]} == {"unsaved"} and openings[1].time_s == 65


def test_the_later_segments_verify_without_the_first_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "SEGMENT_S", 2.0)
    nodes, opened = ("simulator", "lidar", "imu", "drive", "estimator"), []
    setup = Rig(nodes=nodes).setup
    begin_recording(folder := tmp_path / "run", setup)

    def journal(node, incarnation):
        if node != "probe":
            opened.append(Journal(folder, setup.robot, node, incarnation))
            return opened[-1]

    Rig(nodes=nodes, journals=journal).run(3.5)
    for each in opened:
        each.close()
    for segment in folder.glob("*.0000.mcap"):
        segment.unlink()
    result = verify(folder)
    assert result.identical and all(node.outputs > 10 for node in result.nodes)


def test_a_frame_that_is_not_recorded_gets_into_no_checkpoint(tmp_path):
    frame = Frame(rgb=np.zeros((4, 4, 3), np.uint8), intrinsics=from_field_of_view(1.0, 4, 4))
    openings, _, warnings = record(
        tmp_path, Watcher, 70, script=lambda rig: rig.at(40, lambda: rig.publish(topics.CAMERA, frame))
    )
    assert [stored.role for stored in openings[1:]] == ["checkpoint", "unsaved"] and not warnings


def test_ordinary_nodes_and_one_amid_a_job_go_on_alike_from_a_checkpoint():
    rig = Rig(nodes=(), extra={"wanderer": Wanderer, "poller": Poller})
    twins = shadow(rig, 1.0)
    rig.run(10.0)
    assert all(twin.compared > 10 and twin.longest_gap_s < 1.5 for twin in twins.values())


def test_a_restored_node_has_todays_parameters_and_has_sent_nothing():
    rig = Rig(nodes=(), extra={"own": Wanderer})
    rig.run(1.05)
    host = rig.hosts["own"]
    assert checkpoint.take(host) is None
    rig.run(0.2)
    twin = restored(host, Blueprint(Wanderer, Wanderer.Params(speed_mps=0.3)), checkpoint.take(host))
    assert not twin.runner.sent
    twin.tick(1.5), twin.tick(1.6)
    assert json.loads(twin.runner.sent[0][1])["linear_mps"] == 0.3


def test_every_node_of_a_patrol_is_saved_while_it_drives_waits_and_is_paused():
    nodes = ("simulator", "lidar", "drive", "planner", "controller", "routes")
    rig = Rig(nodes=nodes, extra={"known_pose": KnownPose})
    twins, news = shadow(rig, 1.3), rig.collect(topics.ROUTE.status)
    outcome = rig.begin(topics.ROUTE, Route(waypoints=[(2.5, 2.0), (1.5, 2.0)], laps=None, wait_s=2.0))
    for action in ("pause", "resume"):
        rig.run(3.0)
        rig.call(topics.HALT, HaltRequest(action=action, origin="person"))
    assert rig.run(30.0, until=lambda: "lap 2" in news[-1].text) and not outcome
    assert all(twin.compared and twin.longest_gap_s < 2.0 for twin in twins.values())


def test_the_agent_is_still_saved_after_an_order():
    nodes = ("simulator", "lidar", "drive", "planner", "controller", "agent")
    rig = Rig(nodes=nodes, extra={"known_pose": KnownPose})
    twin = shadow(rig, 0.5)["agent"]
    assert rig.call(topics.DO, Say(text="turn left 10 degrees", origin="person")).ok
    saved = len(twin.times_s)
    rig.call(topics.DO, Say(text="where are you", origin="person"))
    assert rig.run(5.0, until=lambda: len(twin.times_s) > saved)
