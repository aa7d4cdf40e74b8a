"""Judges an arm by where the simulator has the items on its table."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ...core.errors import GoalFailed
from ...core.furniture import map_from_arm, resting_pose
from ...core.geometry import Pose2
from ...core.messages import topics
from ...core.messages.agent import Answer
from ...core.messages.simulation import SimArm, SimUpset
from ...core.runtime.lockstep import LockStep
from ...core.space import apply, inverse, pose_from_quaternion
from ...core.table import WALL_M
from .file import Step
from .success import Ending, Success

RESTING_M = 0.003  # the most that may lie between an item and what it stands on
HOP_M = 0.005  # a pushed item may rock by this much
GRIP_LOAD = 0.05
STILL_S = 0.1


class TableJudge:
    near_at_s = None

    def __init__(self, runner: LockStep, wanted: Success) -> None:
        self._wanted, self._arm = wanted, runner.setup.arm
        self._items = {item.name: item for item in runner.setup.world.scene.items}
        self._index = {name: index for index, name in enumerate(self._items)}
        table_z_m, self._tables = self._arm.spec.table_z_m, runner.setup.world.true_site.landmarks.tables
        self._began = {
            name: resting_pose(item, self._tables, table_z_m) for name, item in self._items.items()
        }
        self._rise_m = {name: 0.0 for name, ending in wanted.items.items() if ending.pushed}
        self._truth: SimArm | None = None
        self._moved_s = 0.0
        self._meddled: set[str | None] = set()  # by a fault
        runner.watch(topics.SIM_ARM, self._observe)
        runner.watch(topics.SIM_UPSET, self._excuse)

    @property
    def contacts(self) -> int:
        return self._truth.contacts if self._truth else 0

    @property
    def pose(self) -> Pose2:
        """The tool's, from above."""
        tool = self._tool()
        return Pose2(float(tool[0, 3]), float(tool[1, 3]), math.atan2(tool[1, 0], tool[0, 0]))

    def items(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "start": item.pose, "final_m": self._pose(name)[:3, 3].round(5).tolist()}
            for name, item in self._items.items()
        ]

    def is_still(self) -> bool:
        return self._truth is not None and self._truth.stamp_s - self._moved_s >= STILL_S

    def check_step(self, step: Step, result: Any) -> None:
        """Raises GoalFailed if the step claimed more than is true."""
        skill = step.skill
        if isinstance(result, Answer) and result.trace:
            done = (one.skill for one in reversed(result.trace.decisions) if one.state == "done")
            skill = next((name for name in done if name not in ("finish", "home", "observe")), "")
        if skill in ("pick", "take") and self._held() is None:
            raise GoalFailed("it reported a pick, but holds nothing")
        if skill in ("place", "put", "fetch") and (held := self._held()):
            raise GoalFailed(f"it reported placing, but still holds {held}")

    def complaints(self) -> list[str]:
        wanted, reasons = self._wanted, []
        if self._truth and self.contacts > wanted.max_contacts:
            reasons.append(f"{self.contacts} contacts, the last between {self._truth.last_contact}")
        for name in self._items:
            moved_m = math.dist(self._pose(name)[:3, 3], self._began[name][:3, 3])
            if name in wanted.items:
                reasons += [f"{name} {fault}" for fault in self._faults(name, wanted.items[name])]
            elif wanted.undisturbed_m and moved_m > wanted.undisturbed_m and name not in self._meddled:
                reasons.append(f"{name} was moved by {moved_m:.3f} m")
        if wanted.items and not self.is_still():
            reasons.append("the items did not come to rest")
        return reasons

    def _faults(self, name: str, ending: Ending) -> Iterator[str]:
        middle_m, held = self._pose(name)[:3, 3], self._held() == name
        if held != bool(ending.lifted_m):
            yield "is still in the gripper" if held else "is not in the gripper"
        elif ending.lifted_m and (rise_m := middle_m[2] - self._began[name][2, 3]) < ending.lifted_m:
            yield f"was lifted by only {rise_m:.3f} m"
        if ending.on is not None and not self._is_on(name, ending.on):
            support = self._items.get(ending.on)
            yield f"is not {'in' if support and support.shape == 'tray' else 'on'} {ending.on}"
        if (near := ending.near) is not None:
            miss_m = math.dist(middle_m[:2], self._pose(near)[:2, 3] if isinstance(near, str) else near)
            if miss_m > ending.within_m:
                yield f"ended {miss_m:.3f} m from {near if isinstance(near, str) else list(near)}"
        if ending.pushed and self._rise_m[name] > HOP_M:
            yield f"rose by {self._rise_m[name]:.3f} m, so it was not just pushed"

    def _is_on(self, name: str, support: str) -> bool:
        if support not in self._items:
            table, points_m = self._tables[support], self._outline_m(name)
            resting = abs(points_m[:, 2].min() - table.height_m) <= RESTING_M
            return bool(resting and all(table.covers(x_m, y_m) for x_m, y_m, _ in points_m.tolist()))
        shape, points_m = self._items[support].shape, self._outline_m(name)
        half_m, support_from_base = np.array(self._items[support].size_m) / 2, inverse(self._pose(support))
        if not self._items[support].fixed:
            gap_m = points_m[:, 2].min() - self._outline_m(support)[:, 2].max()
            below_m = (*self._pose(name)[:2, 3], self._pose(support)[2, 3])
            over = (np.abs(apply(support_from_base, np.array(below_m))) <= half_m).all()
            return bool(over and abs(gap_m) <= RESTING_M)
        points_m = apply(support_from_base, points_m)
        highest_m = half_m[2] - WALL_M if shape == "tray" else RESTING_M  # it may lean on the tray's contents
        return bool((np.abs(points_m[:, :2]) <= half_m[:2]).all() and points_m[:, 2].min() <= highest_m)

    def _outline_m(self, name: str) -> np.ndarray:
        """A box's corners, or points round a cylinder's rims."""
        item, points = self._items[name], np.array(list(product((-0.5, 0.5), repeat=3)))
        if item.shape == "cylinder":
            turns_rad = np.linspace(0, math.tau, 24, endpoint=False)
            points = np.array([(math.cos(rad), math.sin(rad), z) for rad in turns_rad for z in (-1, 1)]) / 2
        return apply(self._pose(name), points * item.size_m)

    def _held(self) -> str | None:
        """The loose item that the fingers squeeze."""
        if not self._truth or self._truth.grip_load < GRIP_LOAD:
            return None
        between_m = apply(
            self._tool(), np.array((sum(self._arm.spec.gripper.faces_m(self._truth.width_m)) / 2, 0, 0))
        )
        gaps_m = {
            name: math.dist(self._pose(name)[:3, 3], between_m) - math.hypot(*item.size_m) / 2
            for name, item in self._items.items()
            if not item.fixed
        }
        nearest = min(gaps_m, key=lambda name: gaps_m[name], default=None)
        return nearest if nearest and gaps_m[nearest] < self._arm.spec.gripper.finger_length_m / 2 else None

    def _tool(self) -> np.ndarray:
        return self._foot() @ self._arm.chain.fk(
            self._truth.q_rad if self._truth else self._arm.spec.home_rad
        )

    def _foot(self) -> np.ndarray:
        """An arm on a base is judged on the map."""
        base_pose = self._truth and self._truth.base_pose
        return map_from_arm(base_pose, self._arm.spec.mount) if base_pose else np.eye(4)

    def _pose(self, name: str) -> np.ndarray:
        if not self._truth:
            return self._began[name]
        pose = self._truth.item_poses[self._index[name]]
        return self._foot() @ pose_from_quaternion(pose[:3], pose[3:])

    def _observe(self, truth: SimArm) -> None:
        self._truth = truth
        if truth.items_moving:
            self._moved_s = truth.stamp_s
        for name, rise_m in self._rise_m.items():
            self._rise_m[name] = max(rise_m, self._pose(name)[2, 3] - self._began[name][2, 3])

    def _excuse(self, upset: SimUpset) -> None:
        self._meddled.add(upset.item)
