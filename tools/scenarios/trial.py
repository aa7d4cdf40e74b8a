"""One run of a scenario in lock-step, judged by the simulator's truth."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.errors import GoalFailed
from ...core.geometry import Pose2, wrap_angle
from ...core.messages import topics
from ...core.messages.errands import Docked, RouteResult
from ...core.messages.motion import SafetyStatus
from ...core.messages.simulation import SimState
from ...core.nav.router import fenced_costmap
from ...core.runtime.blueprint import Blueprint
from ...core.runtime.journal import Journal
from ...core.runtime.lockstep import LockStep, NodeCrashed
from ...core.runtime.recording import begin_recording
from ...core.runtime.setup import Setup
from ...core.runtime.stack import place
from ...core.skills.registry import Operator
from ...core.world import Obstacle
from . import faults
from .file import RANDOM, Scenario, Step
from .layout import random_people, random_pose

OPERATOR = "scenario.steps"  # no node of a robot can have this name
SETTLE_S = 3.0


@dataclass
class Outcome:
    seed: int
    success: bool
    reason: str
    contacts: int
    sim_time_s: float
    wall_time_s: float
    final_pose: Pose2
    near_at_s: float | None  # when it first came within reach of `success.near`
    start: Pose2
    goals: list[Any]
    stops: list[dict[str, Any]]  # the safety gate's last stops
    recording: str | None


def run_trial(scenario: Scenario, seed: int, recording: Path | None = None) -> Outcome:
    return _Trial(scenario, seed, recording).run()


def draw_layout(scenario: Scenario, seed: int) -> tuple[Setup, list[Step]]:
    setup, settings = scenario.stack.setup, scenario.settings
    world, rng = setup.world, np.random.default_rng(seed)

    def draw(obstacles: Sequence[Obstacle]) -> Pose2:
        allowed = fenced_costmap(world.true_site, setup.robot).grid  # with keep-out zones solid
        return random_pose(allowed, setup.robot.body, setup.world.scene.start, rng, obstacles)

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
    return replace(
        setup, world=world, seed=seed, initial_pose=setup.initial_pose and world.scene.start
    ), steps


class _Trial:
    def __init__(self, scenario: Scenario, seed: int, recording: Path | None) -> None:
        self._settings, self._recording = scenario.settings, recording
        self._setup, self._steps = draw_layout(scenario, seed)
        self._journals: list[Journal] = []
        if recording:
            begin_recording(recording, self._setup)
        operator = Blueprint(Operator, Operator.Params(origin="person"))
        self._runner = LockStep(
            self._setup, {**scenario.stack.blueprints, OPERATOR: operator}, self._open_journal
        )
        self._truth = SimState(
            pose=self._setup.world.scene.start, linear_mps=0, angular_rps=0, wheel_angles_rad=(0, 0)
        )
        self._safety: SafetyStatus | None = None
        self._near_at_s: float | None = None
        self._doing = ""
        self._failure = ""
        self._runner.watch(topics.SIM_STATE, self._observe)
        self._runner.watch(topics.SAFETY, lambda status: setattr(self, "_safety", status))
        for fault in self._settings.faults:
            faults.schedule(self._runner, fault)

    def run(self) -> Outcome:
        runner, began_s = self._runner, time.perf_counter()
        try:
            runner.run(0.0)
            began_s = time.perf_counter()
            self._play()
        except NodeCrashed as crash:
            self._failure = str(crash)
        finally:
            runner.close()
            for journal in self._journals:
                journal.close()
        wall_time_s, reason = time.perf_counter() - began_s, self._judge_end()
        return Outcome(
            seed=self._setup.seed,
            success=not reason,
            reason=reason or "done",
            contacts=self._truth.contacts,
            sim_time_s=runner.now_s,
            wall_time_s=wall_time_s,
            final_pose=self._truth.pose,
            near_at_s=self._near_at_s,
            start=self._setup.world.scene.start,
            goals=[step.target for step in self._steps if step.target is not None],
            stops=[stop.model_dump() for stop in self._safety.recent_stops] if self._safety else [],
            recording=self._recording and str(self._recording),
        )

    def _observe(self, truth: SimState) -> None:
        self._truth, wanted = truth, self._settings.success
        if wanted.near and self._near_at_s is None and truth.pose.distance_to(wanted.near) <= wanted.within_m:
            self._near_at_s = self._runner.now_s

    def _open_journal(self, node: str, incarnation: int) -> Journal | None:
        if self._recording is None or node == OPERATOR:
            return None
        self._journals.append(Journal(self._recording, self._setup.robot, node, incarnation))
        return self._journals[-1]

    def _play(self) -> None:
        runner, host = self._runner, self._runner.hosts[OPERATOR]
        host.act(runner.now_s, lambda: self._follow_steps(host.node))
        if not runner.run(self._settings.timeout_s, until=lambda: not host.tasks.running):
            holding = self._safety and self._safety.intervention
            self._failure = f"{self._doing}: timed out after {self._settings.timeout_s:g} s"
            self._failure += f" ({holding.cause})" if holding else ""
            host.act(runner.now_s, host.tasks.running[0].cancel)
        # A robot that is still rolling can still hit something.
        runner.run(SETTLE_S, until=lambda: abs(self._truth.linear_mps) + abs(self._truth.angular_rps) < 0.01)

    async def _follow_steps(self, operator: Operator) -> None:
        for number, step in enumerate(self._steps, 1):
            self._doing = f"step {number}, {step.skill}" + ("" if step.value is None else f" {step.value}")
            try:
                result = await step.bind()(operator)
                if step.target is not None:
                    self._judge_arrival(result.goal_m if isinstance(step.target, str | int) else step.target)
                elif isinstance(result, RouteResult) and result.last_goal_m:
                    self._judge_arrival(result.last_goal_m)
                elif isinstance(result, Docked):
                    self._judge_docking(result)
            except Exception as error:
                self._failure = f"{self._doing}: {error if isinstance(error, GoalFailed) else repr(error)}"
                return

    def _judge_arrival(self, target: Any) -> None:
        goal, pose, limits = [float(value) for value in target], self._truth.pose, self._settings.success
        if (miss_m := math.dist(goal[:2], pose[:2])) > limits.goal_within_m:
            raise GoalFailed(f"it reported arrival, but is {miss_m:.2f} m from the goal")
        if len(goal) == 3 and (miss_rad := abs(wrap_angle(goal[2] - pose.yaw_rad))) > limits.goal_within_rad:
            raise GoalFailed(f"it reported arrival, but its heading is {miss_rad:.2f} rad off")

    def _judge_docking(self, docked: Docked) -> None:
        tag = next(tag for tag in self._setup.world.true_site.landmarks.tags if tag.id == docked.tag)
        x_m, y_m, yaw_rad = (tag.pose @ docked.tag_from_dock).inverse() @ self._truth.pose
        miss_m, miss_rad, limits = math.hypot(x_m, y_m), abs(wrap_angle(yaw_rad)), self._settings.success
        if miss_m > limits.dock_within_m or miss_rad > limits.dock_within_rad:
            raise GoalFailed(f"it reported docking, but is {miss_m:.3f} m and {miss_rad:.3f} rad off")

    def _judge_end(self) -> str:
        """Why the run failed; empty if it did not."""
        wanted, pose = self._settings.success, self._truth.pose
        reasons = [self._failure] if self._failure else []
        if self._truth.contacts > wanted.max_contacts:
            reasons.append(f"{self._truth.contacts} contacts")
        if wanted.near and pose.distance_to(wanted.near) > wanted.within_m:
            reasons.append(f"it ended {pose.distance_to(wanted.near):.2f} m from {list(wanted.near)}")
        if wanted.in_room:
            outline = np.array(self._setup.world.true_site.landmarks.rooms[wanted.in_room].outline) - pose[:2]
            if cv2.pointPolygonTest(outline.astype(np.float32), (0.0, 0.0), measureDist=False) < 0:
                reasons.append(f"it ended outside {wanted.in_room}")
        return "; ".join(reasons)
