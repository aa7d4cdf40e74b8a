"""One endless patrol, recorded under a disk cap: in lock-step with incidents, or on a live stack."""

import gc
import itertools
import json
import os
import statistics
import time
import traceback
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil
from live_stack import LiveStack, background, zenrig_json
from zenrig import connect, topics
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.journal import Journal
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.recording import begin_recording, journals, read_journal, read_setup
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.rerun import Terms
from zenrig.core.skills.registry import Operator, find_skill
from zenrig.tools.scenarios import faults
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import OPERATOR

WAYPOINTS = ("kitchen", "study", "bedroom", "living room")
WAIT_S = 30.0  # at each, in lock-step
SAMPLE_S = 30.0
BEFORE_S, AFTER_S = 10.0, 10.0  # of an incident's cause: what must still replay
INCIDENTS = (
    None,  # an e-stop and its reset
    {"silence": "lidar", "for_s": 2.0},
    {"kill": "controller"},
    {"kill": "estimator"},
    {"kill": "drive"},
    {"kill": "routes"},
)


@dataclass
class Patrol:
    """What was seen, also of a run that broke off."""

    recording: Path | None = None
    lasted_s: float = 0.0
    failure: str = ""
    distance_m: float = 0.0
    contacts: int = 0
    incidents_s: list[float] = field(default_factory=list)
    disk_mb: list[float] = field(default_factory=list)
    memory_mb: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # by process
    written_mb: float = 0.0
    status: dict = field(default_factory=dict)  # a live stack's last
    _sizes: dict[str, int] = field(default_factory=dict)
    _pose: Pose2 | None = None

    def move_to(self, pose):
        self.distance_m += pose.distance_to(self._pose or pose)
        self._pose = pose

    def observe(self, truth):
        self.move_to(truth.pose)
        self.contacts = truth.contacts

    def weigh_recording(self):
        before, self._sizes = self._sizes, {}
        for entry in os.scandir(self.recording):
            with suppress(FileNotFoundError):
                self._sizes[entry.name] = size = entry.stat().st_size
                self.written_mb += max(0, size - before.get(entry.name, 0)) / 1e6
        self.disk_mb.append(sum(self._sizes.values()) / 1e6)

    def growth_mb(self):
        """By process, from the second sixth of the run to the last. The first is for warming up."""

        def growth(series):
            sixth = max(len(series) // 6, 1)
            return statistics.median(series[-sixth:]) - statistics.median(series[sixth : 2 * sixth] or series)

        return {name: growth(series) for name, series in self.memory_mb.items()}

    def differences(self):
        """How many outputs could be replayed, and the first difference of each node."""
        found = verify(self.recording)
        return found.outputs, [node.difference for node in found.nodes if node.difference]

    def replays(self, from_s, to_s):
        """Whether every node replays that time of the run, without a gap and to the byte."""
        started_s = read_setup(self.recording)[1].started_s
        found = verify(self.recording, terms=Terms(started_s + from_s, started_s + to_s))
        faults = [
            (node.node, node.gaps, node.difference) for node in found.nodes if node.gap or node.difference
        ]
        print(*faults, sep="\n", end="\n" * bool(faults))
        return found.identical and not faults

    def incidents_kept(self):
        return sum(self.replays(at_s - BEFORE_S, at_s + AFTER_S) for at_s in self.incidents_s)

    def ends_whole(self, cap_mb):
        """Whether the last stretch replays: as much as takes a tenth of the cap."""
        return self.replays(self.lasted_s * max(0.0, 1 - 0.1 * cap_mb / self.written_mb), self.lasted_s)


def own_memory_mb(process):
    """Resident, and not of a file. A fork's copying of shared pages does not change it."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e6


class Simulated:
    """A guard's round, and the person who sets it going again after each incident."""

    def __init__(self, folder, cap_mb):
        left_out = {node: {"enabled": False} for node in ("camera", "tags", "imu")}  # for speed
        changes = {"nodes": left_out, "lidar": {"params": {"rate_hz": 5}}, "recording": {"cap_mb": cap_mb}}
        (folder / "soak.yaml").write_text(json.dumps({"changes": changes, "steps": ["where"]}))
        stack = load_scenario(folder / "soak.yaml").stack
        self.seen, self._setup, self._journals = Patrol(folder / "recordings" / "soak"), stack.setup, {}
        begin_recording(self.seen.recording, stack.setup)
        operator = Blueprint(Operator, Operator.Params(origin="person", kind="base"))
        # As the supervisor does, and before there are nodes: a frozen one would outlast its kill.
        gc.freeze()
        self.runner = LockStep(stack.setup, {**stack.blueprints, OPERATOR: operator}, self._open_journal)
        self.runner.watch(topics.SIM_STATE, self.seen.observe)

    def run(self, duration_s, incidents, say=lambda _: None):
        runner, seen, began_s = self.runner, self.seen, time.process_time()
        kinds, incident_s = itertools.cycle(INCIDENTS), 0.25 * duration_s / incidents
        try:
            runner.run(0.0)
            self._act(partial(self._patrol, say))
            while runner.now_s < duration_s:
                before_m = seen.distance_m
                if incident_s < runner.now_s + SAMPLE_S:  # as soon as it drives
                    runner.run(2 * WAIT_S, until=lambda before_m=before_m: seen.distance_m > before_m + 1)
                    self._cause(next(kinds))
                    incident_s += duration_s / incidents
                runner.run(SAMPLE_S)
                seen.weigh_recording()
                seen.memory_mb["lock-step"].append(memory_mb := own_memory_mb(psutil.Process()))
                if len(seen.disk_mb) % 30 == 0:
                    say(
                        f"{runner.now_s / 3600:5.2f} h: {seen.distance_m:.0f} m, memory {memory_mb:.1f} MB, "
                        f"disk {seen.disk_mb[-1]:.0f} MB, {len(seen.incidents_s)} incidents, "
                        f"{time.process_time() - began_s:.0f} s of CPU"
                    )
        except (Exception, KeyboardInterrupt):
            seen.failure = traceback.format_exc()
        finally:
            gc.unfreeze()
            seen.lasted_s = runner.now_s
            runner.close()
            for journal in self._journals.values():
                journal.close()
        return seen

    def _open_journal(self, node, incarnation):
        if node == OPERATOR:
            return None
        if node in self._journals:
            self._journals[node].close()
        self._journals[node] = Journal(self.seen.recording, self._setup.robot, node, incarnation)
        return self._journals[node]

    def _act(self, sequence):
        host = self.runner.hosts[OPERATOR]
        host.act(self.runner.now_s, lambda: sequence(host.node))

    def _cause(self, fault):
        self.seen.incidents_s.append(now_s := self.runner.now_s)
        if fault:
            faults.schedule(self.runner, faults.Fault(at_s=now_s, **fault))
        else:
            self._act(self._stop_and_reset)

    async def _stop_and_reset(self, person):
        for skill, *arguments in (
            ("estop", "a drill"),
            ("wait", 3.0),
            ("reset",),
            ("wait", 1.0),
            ("resume",),
        ):
            await find_skill(skill).bind(*arguments)(person)

    async def _patrol(self, say, person):
        while True:
            try:
                await find_skill("patrol").bind(WAYPOINTS, wait_s=WAIT_S)(person)
            except GoalFailed as failure:
                say(f"At {person.now_s:.0f} s the patrol ended: {failure}")
            await person.sleep(5.0)


def patrol_live(folder, duration_s, cap_mb, say=lambda _: None):
    """`zenrig up` and `zenrig patrol` as a user runs them, with the camera and the console, and no wait."""
    (folder / "robot.yaml").write_text(json.dumps({"extends": "rover", "recording": {"cap_mb": cap_mb}}))
    seen = Patrol()
    with (
        LiveStack(folder, "--name", "rover") as stack,
        connect() as robot,
        background("patrol", *WAYPOINTS) as client,
    ):
        seen.recording, status = Path(stack.recording), stack.folder.read_status()
        pids = {node["name"]: node["pid"] for node in status["nodes"]} | status["companions"]
        others = {child.pid for child in psutil.Process(stack.process.pid).children()} - {*pids.values()}
        pids |= {f"supervisor's child {number}": pid for number, pid in enumerate(sorted(others), 1)}
        pids |= {"supervisor": stack.process.pid, "zenrig patrol": client.pid}
        processes = {name: psutil.Process(pid) for name, pid in pids.items()}
        began_s, said_s = time.monotonic(), 0.0
        try:
            while seen.lasted_s < duration_s:
                time.sleep(1.0)
                seen.lasted_s, seen.status = time.monotonic() - began_s, stack.folder.read_status()
                seen.weigh_recording()
                seen.move_to(robot.where().pose)
                assert client.poll() is None, "the patrol ended"
                for name, process in processes.items():
                    with suppress(psutil.NoSuchProcess):  # the status counts its restart
                        seen.memory_mb[name].append(own_memory_mb(process))
                if seen.lasted_s > said_s + 60:
                    said_s, growth_mb = seen.lasted_s, max(seen.growth_mb().values())
                    say(
                        f"{said_s / 60:.0f} min: memory {growth_mb:+.1f} MB, disk {seen.disk_mb[-1]:.0f} MB, "
                        f"the drive's lateness {stack.node('drive')['lateness']}"
                    )
            seen.status = zenrig_json("status")
        except (Exception, KeyboardInterrupt):
            seen.failure = traceback.format_exc()
        finally:
            client.terminate()
    newest = read_journal(journals(seen.recording)["simulator", 0][-2:])
    truths = [each.packet for each in newest if each.topic == topics.SIM_STATE.name]
    seen.contacts = topics.SIM_STATE.decode(truths[-1]).contacts
    return seen
