"""One run of a scenario in lock-step, judged by the simulator's truth."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import GoalFailed
from ...core.geometry import Pose2
from ...core.messages import topics
from ...core.messages.motion import SafetyStatus
from ...core.nav.router import fenced_costmap
from ...core.programs.trace import Trace
from ...core.runtime.blueprint import Blueprint
from ...core.runtime.goals import CLIENT_SILENCE_S, SERVER_SILENCE_S
from ...core.runtime.journal import Journal
from ...core.runtime.lockstep import LockStep, NodeCrashed
from ...core.runtime.recording import begin_recording
from ...core.runtime.setup import Setup
from ...core.runtime.stack import place, with_items_laid_out
from ...core.skills.base import estop
from ...core.skills.registry import Operator
from ...core.world import Obstacle
from . import faults
from .bed_judge import BedJudge
from .bed_tally import Weeding
from .camera_record import CameraPicture, CameraRecord
from .faults import Fault
from .fetch_judge import FetchJudge
from .file import RANDOM, Scenario, Step, load_scenario
from .floor_judge import FloorJudge
from .goal_ledger import Life
from .layout import random_people, random_pose
from .safety_judge import Safety, SafetyJudge
from .success import Success
from .table_judge import TableJudge

OPERATOR = "scenario.steps"  # no node of a robot can have this name
JUDGES = {"base": FloorJudge, "arm": TableJudge, "both": FetchJudge, "weeder": BedJudge}
SETTLE_S = 3.0
RECOVER_S = 0.5  # after the last fault, before the next step is tried or the run is judged
PREPARE_S = 900.0
ASKEW = Pose2(0.05, 0.03, 0.03)  # the most by which a robot starts off its place before a bed


@dataclass
class Outcome:
    seed: int
    success: bool
    reason: str
    contacts: int
    sim_time_s: float
    wall_time_s: float
    path_m: float | None  # how far a base truly drove
    final_pose: Pose2
    near_at_s: float | None  # when it first came within reach of `success.near`
    start: Pose2
    goals: list[Any]
    items: list[dict[str, Any]]  # on an arm's table: where each began and ended
    weeding: Weeding | None  # of a weeder
    stops: list[dict[str, Any]]  # the safety gate's last stops
    recording: str | None
    safety: Safety | None = None  # with `success.fails_safely`
    refusals: list[str] = field(default_factory=list)  # of the steps that failed, as they then may
    bad_messages: dict[str, str] = field(default_factory=dict)  # the first that each node made
    progress: float = 0.0  # how near it came to success, which is 1
    pictures: list[CameraPicture] = field(default_factory=list)  # of a failure, if they were asked for
    program: Trace | None = None  # of the last program that began
    testimony: Any = None  # of a witness, if there was one


# It is given a run that has not begun, and only listens. What it returns is asked about the outcome.
Witness = Callable[["Run"], Callable[[Outcome], Any]]


def run_scenario(scenario: str | Path, seed: int = 0, robot: str | None = None) -> Outcome:
    """One run of a scenario file or a built-in name, as `zenrig run` makes it. Nothing real moves."""
    return run_trial(load_scenario(scenario, robot), seed)


def run_trial(
    scenario: Scenario,
    seed: int,
    recording: Path | None = None,
    cameras: Path | None = None,
    witness: Witness | None = None,
) -> Outcome:
    trial = Run(scenario, seed, recording)
    if scenario.preparation:
        trial.failure, stored = _prepare(scenario)
        trial.storage.values.update(stored)
    testify = witness(trial) if witness else None
    outcome = trial.finish(CameraRecord(trial.runner, cameras) if cameras else None)
    return replace(outcome, testimony=testify(outcome)) if testify else outcome


@lru_cache(maxsize=16)  # the variants of a comparison take turns
def _prepare(scenario: Scenario) -> tuple[str, dict[tuple[str, bool], str]]:
    """Why the preparing steps failed, if they did, and what they stored for good. An arm's table is bare."""
    changes = {"faults": (), "success": Success(), "timeout_s": PREPARE_S}
    settings = scenario.settings.model_copy(update=changes)
    trial = Run(replace(scenario, settings=settings, steps=scenario.preparation, items=()), 0, None)
    outcome = trial.finish()
    durable = {(key, kept): text for (key, kept), text in trial.storage.values.items() if kept}
    return "" if outcome.success else f"while preparing, {outcome.reason}", durable


def draw_layout(scenario: Scenario, seed: int) -> tuple[Setup, list[Step]]:
    setup, settings = scenario.stack.setup, scenario.settings
    world, rng = setup.world, np.random.default_rng(seed)

    def draw(obstacles: Sequence[Obstacle]) -> Pose2:
        allowed = fenced_costmap(world.true_site, setup.robot).grid  # with keep-out zones solid
        return random_pose(allowed, setup.robot.body, setup.world.scene.start, rng, obstacles)

    world = replace(world, scene=world.scene.model_copy(update={"items": scenario.items}))
    if setup.robot.kind == "arm":
        return with_items_laid_out(replace(setup, world=world, seed=seed)), list(scenario.steps)
    if settings.start == RANDOM:
        world = place(world, setup.robot, draw(world.scene.obstacles))
    standing = [obstacle for obstacle in world.scene.obstacles if len(obstacle.route) == 1]
    steps = [
        replace(step, value=list(draw(standing)[:2])) if step.target == RANDOM else step
        for step in scenario.steps
    ]
    if settings.people:
        people = random_people(world.true_site.grid, world.scene.start, settings.people, rng)
        scene = world.scene.model_copy(update={"obstacles": (*world.scene.obstacles, *people)})
        world = replace(world, scene=scene)
    initial_pose = setup.initial_pose and world.scene.start
    if world.scene.bed and settings.start is None:  # nobody lines a robot up exactly, or tells it by how much
        world = place(
            world, setup.robot, world.scene.start @ Pose2(*(rng.uniform(-1, 1, 3) * ASKEW).tolist())
        )
    return with_items_laid_out(replace(setup, world=world, seed=seed, initial_pose=initial_pose)), steps


class Run:
    """`finish` plays all of it. Before that a caller may `begin`, advance `runner` and `inject` faults."""

    def __init__(self, scenario: Scenario, seed: int, recording: Path | None) -> None:
        self._settings, self._recording = scenario.settings, recording
        self._setup, self._steps = draw_layout(scenario, seed)
        self._journals: list[Journal] = []
        if recording:
            begin_recording(recording, self._setup)
        operator = Blueprint(Operator, Operator.Params(origin="person", kind=self._setup.robot.kind))
        self.runner = LockStep(
            self._setup, {**scenario.stack.blueprints, OPERATOR: operator}, self._open_journal
        )
        self.storage = self.runner.storage
        robot = self._setup.robot
        self.judge = JUDGES[robot.kind](self.runner, self._settings.success)
        self._safety: SafetyStatus | None = None
        self._doing, self._begun, self._steps_done = "", False, 0
        self._faults: list[Fault] = []
        self._refusals: list[str] = []
        self._trace: Trace | None = None
        self.safety_judge = None
        if self._settings.success.fails_safely:
            self.safety_judge = SafetyJudge(self._setup, self.runner.watch, self._lives)
        self.failure = ""
        self.runner.watch(topics.SAFETY, lambda status: setattr(self, "_safety", status))
        for fault in self._settings.faults:
            self.inject(fault)

    def inject(self, fault: Fault) -> None:
        runner, host = self.runner, self.runner.hosts[OPERATOR]
        self._faults.append(fault)
        if fault.estop is None:
            faults.schedule(runner, fault)
        else:
            runner.at(
                fault.at_s, lambda: host.act(runner.now_s, lambda: self._estop(host.node, fault.target))
            )

    def begin(self) -> None:
        runner, host = self.runner, self.runner.hosts[OPERATOR]
        runner.run(0.0)
        if not (self._begun or self.failure):
            runner.act(host, lambda: self._follow_steps(host.node))
        self._begun = True

    def finish(self, cameras: CameraRecord | None = None) -> Outcome:
        with self.runner.watchdog():
            try:
                outcome = self._judged()
                if cameras and not outcome.success:
                    outcome = replace(outcome, pictures=cameras.save())
            finally:
                failure = self._close()
        if not failure:
            return outcome
        if not outcome.success:
            return replace(outcome, reason=f"{outcome.reason}; {failure}")
        return replace(outcome, success=False, reason=failure, progress=self.judge.progress().of_failure(1.0))

    def _close(self) -> str:
        """What went wrong, or ''."""
        try:
            self.runner.close()
        except NodeCrashed as crash:
            return f"while closing, {crash}"
        finally:
            for journal in self._journals:
                journal.close()
        return ""

    def _judged(self) -> Outcome:
        runner, began_s = self.runner, time.perf_counter()
        try:
            self.begin()
            began_s = time.perf_counter()
            if self._doing:
                self._play()
        except NodeCrashed as crash:
            self.failure = str(crash)
        wall_time_s = time.perf_counter() - began_s
        safety = self.safety_judge and self.safety_judge.verdict(self._faults, runner.now_s)
        complaints = (self.failure, *self.judge.complaints(), *(safety.complaints if safety else ()))
        reason = "; ".join(filter(None, complaints))
        done = self._steps_done / max(len(self._steps), 1)
        return Outcome(
            seed=self._setup.seed,
            success=not reason,
            reason=reason or "done",
            contacts=self.judge.contacts,
            sim_time_s=runner.now_s,
            wall_time_s=wall_time_s,
            path_m=self.judge.path_m if isinstance(self.judge, FloorJudge) else None,
            final_pose=self.judge.pose,
            near_at_s=self.judge.near_at_s,
            start=self._setup.world.scene.start,
            goals=[step.target for step in self._steps if step.target is not None],
            items=self.judge.items(),
            weeding=self.judge.tally.figures() if isinstance(self.judge, BedJudge) else None,
            stops=[stop.model_dump() for stop in self._safety.recent_stops] if self._safety else [],
            recording=self._recording and str(self._recording),
            safety=safety,
            refusals=self._refusals,
            bad_messages=runner.bad_messages,
            progress=self.judge.progress().of_failure(done) if reason else 1.0,
            program=self._trace,
        )

    def _open_journal(self, node: str, incarnation: int) -> Journal | None:
        if self._recording is None or node == OPERATOR:
            return None
        self._journals.append(Journal(self._recording, self._setup.robot, node, incarnation))
        return self._journals[-1]

    def _play(self) -> None:
        runner, host = self.runner, self.runner.hosts[OPERATOR]
        if not runner.run(self._settings.timeout_s - runner.now_s, until=lambda: not host.tasks.running):
            holding = self._safety and self._safety.intervention
            self.failure = f"{self._doing}: timed out after {self._settings.timeout_s:g} s"
            self.failure += f" ({holding.cause})" if holding else ""
            runner.act(host, host.tasks.running[0].cancel)
        if judge := self.safety_judge:
            runner.run(self._recovery_s())
            runner.run(SERVER_SILENCE_S + CLIENT_SILENCE_S, lambda: not judge.goals.unfinished(runner.now_s))
        # A robot that is still rolling can still hit something, and a stack can still topple.
        runner.run(SETTLE_S, until=self.judge.is_still)

    def _lives(self, life: Life) -> bool:
        return (host := self.runner.hosts.get(life[0])) is not None and host.incarnation == life[1]

    def _recovery_s(self) -> float:
        """Until the faults that have begun, and that end, are over."""
        now_s = self.runner.now_s
        ends_s = (fault.over_s for fault in self._faults if fault.at_s <= now_s and fault.over_s < math.inf)
        return max(0.0, min(max(ends_s, default=-math.inf) + RECOVER_S, self._settings.timeout_s) - now_s)

    async def _estop(self, operator: Operator, reason: str) -> None:
        try:
            await estop(operator, reason)
        except GoalFailed as error:
            self.failure = f"the e-stop failed: {error}"

    async def _follow_steps(self, operator: Operator) -> None:
        for number, step in enumerate(self._steps, 1):
            self._doing = f"step {number}, {step.skill}" + ("" if step.value is None else f" {step.value}")
            self._trace = Trace() if step.program else self._trace
            try:
                try:
                    result = await step.bind(self._trace)(operator)
                except GoalFailed as refusal:
                    if not self.safety_judge:
                        raise
                    self._refusals.append(f"{self._doing}: {refusal}")
                    await operator.sleep(self._recovery_s())
                else:
                    self.judge.check_step(step, result)
                    self._steps_done += 1
            except Exception as error:
                self.failure = f"{self._doing}: {error if isinstance(error, GoalFailed) else repr(error)}"
                return
