"""Judges a base by the simulator's truth."""

import math
from typing import Any

import cv2
import numpy as np

from ...core.errors import GoalFailed
from ...core.geometry import Pose2, wrap_angle
from ...core.messages import topics
from ...core.messages.errands import Docked, RouteResult
from ...core.messages.goal import GoalRequest, GoalStatus
from ...core.messages.navigation import Arrival, GoTo
from ...core.messages.simulation import SimState
from ...core.runtime.lockstep import LockStep
from .file import Step
from .progress import UNMET, Progress, contact_rule, nearness
from .success import Success

CARRIED_M = 0.2  # no base drives this far in one step of the simulator
NEAR_M = 0.3  # the scale of a miss on a floor


class FloorJudge:
    def __init__(self, runner: LockStep, wanted: Success) -> None:
        self._runner, self._wanted, self._world = runner, wanted, runner.setup.world
        self._truth = SimState(
            pose=self._world.scene.start, linear_mps=0, angular_rps=0, wheel_angles_rad=(0, 0)
        )
        self._legs: dict[str, Any] = {}  # the targets of the agent's drives that are under way
        self.near_at_s: float | None = None
        self.path_m = 0.0
        self._false_claim: GoalFailed | None = None
        runner.watch(topics.SIM_STATE, self._observe)
        runner.watch(topics.GO_TO.requests, self._note_leg)
        runner.watch(topics.GO_TO.status, self._check_leg)

    @property
    def contacts(self) -> int:
        return self._truth.contacts

    @property
    def pose(self) -> Pose2:
        return self._truth.pose

    def items(self) -> list[dict[str, Any]]:
        return []

    def is_still(self) -> bool:
        return abs(self._truth.linear_mps) + abs(self._truth.angular_rps) < 0.01

    def check_step(self, step: Step, result: Any) -> None:
        """Raises GoalFailed if the step claimed more than is true."""
        if self._false_claim:
            raise self._false_claim
        if step.target is not None:
            self._check_arrival(result.goal_m if isinstance(step.target, str | int) else step.target)
        elif isinstance(result, RouteResult) and result.last_goal_m:
            self._check_arrival(result.last_goal_m)
        elif isinstance(result, Docked):
            self._check_docking(result)

    def complaints(self) -> list[str]:
        wanted, pose, reasons = self._wanted, self.pose, []
        if self.contacts > wanted.max_contacts:
            reasons.append(f"{self.contacts} contacts")
        if wanted.near and pose.distance_to(wanted.near) > wanted.within_m:
            reasons.append(f"it ended {pose.distance_to(wanted.near):.2f} m from {list(wanted.near)}")
        if wanted.in_room and self._outside_m(wanted.in_room) > 0:
            reasons.append(f"it ended outside {wanted.in_room}")
        return reasons

    def progress(self) -> Progress:
        wanted = self._wanted
        misses_m = [self.pose.distance_to(wanted.near) - wanted.within_m] if wanted.near else []
        misses_m += [self._outside_m(wanted.in_room)] if wanted.in_room else []
        goals = (UNMET * nearness(miss_m, NEAR_M) if miss_m > 0 else 1.0 for miss_m in misses_m)
        return Progress(tuple(goals), (contact_rule(self.contacts, wanted.max_contacts),))

    def _outside_m(self, room: str) -> float:
        outline = np.array(self._world.true_site.landmarks.rooms[room].outline) - self.pose[:2]
        return -cv2.pointPolygonTest(outline.astype(np.float32), (0.0, 0.0), measureDist=True)

    def _observe(self, truth: SimState) -> None:
        if (step_m := truth.pose.distance_to(self._truth.pose)) < CARRIED_M:
            self.path_m += step_m
        self._truth, wanted = truth, self._wanted
        if wanted.near and self.near_at_s is None and truth.pose.distance_to(wanted.near) <= wanted.within_m:
            self.near_at_s = self._runner.now_s

    def _note_leg(self, asked: GoalRequest[GoTo]) -> None:
        if asked.request and asked.request.origin == "model":
            self._legs[asked.id] = asked.request.target

    def _check_leg(self, status: GoalStatus[Arrival]) -> None:
        """Words can mean several drives, so each is judged at the moment at which it claims arrival."""
        if status.result and (target := self._legs.pop(status.id, None)) is not None:
            try:
                self._check_arrival(status.result.goal_m if isinstance(target, str) else target)
            except GoalFailed as claim:
                self._false_claim = self._false_claim or claim

    def _check_arrival(self, target: Any) -> None:
        goal, pose, limits = [float(value) for value in target], self.pose, self._wanted
        if (miss_m := math.dist(goal[:2], pose[:2])) > limits.goal_within_m:
            raise GoalFailed(f"it reported arrival, but is {miss_m:.2f} m from the goal")
        if len(goal) == 3 and (miss_rad := abs(wrap_angle(goal[2] - pose.yaw_rad))) > limits.goal_within_rad:
            raise GoalFailed(f"it reported arrival, but its heading is {miss_rad:.2f} rad off")

    def _check_docking(self, docked: Docked) -> None:
        tag = next(tag for tag in self._world.true_site.landmarks.tags if tag.id == docked.tag)
        x_m, y_m, yaw_rad = (tag.pose @ docked.tag_from_dock).inverse() @ self.pose
        miss_m, miss_rad, limits = math.hypot(x_m, y_m), abs(wrap_angle(yaw_rad)), self._wanted
        if miss_m > limits.dock_within_m or miss_rad > limits.dock_within_rad:
            raise GoalFailed(f"it reported docking, but is {miss_m:.3f} m and {miss_rad:.3f} rad off")
