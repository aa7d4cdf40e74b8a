"""Judges an arm by where the simulator has the items on its table."""

import math
from collections.abc import Iterator
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from ...core.errors import GoalFailed
from ...core.furniture import map_from_arm, resting_pose
from ...core.geometry import Point2, Pose2
from ...core.messages import topics
from ...core.messages.agent import Answer
from ...core.messages.simulation import SimArm, SimUpset
from ...core.runtime.lockstep import LockStep
from ...core.space import apply, inverse, pose_from_quaternion
from ...core.table import WALL_M
from .file import Step
from .progress import Progress, contact_rule, nearness, staged
from .seating import Seating
from .success import Ending, Success

RESTING_M = 0.003  # the most that may lie between an item and what it stands on
HOP_M = 0.005  # a pushed item may rock by this much
GRIP_LOAD = 0.05
STILL_S = 0.1
FOLLOW_S = 0.1  # between two looks at how near the fingers are to the items
ROOM_M = 0.008  # between an open finger and an item that it is well placed round
NEAR_M = 0.02  # the scale of a miss on a table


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
        self._closest_m = dict.fromkeys(wanted.items, math.inf)  # the least `_astray_m` of each
        self._carried_m: dict[str, float] = {}  # the highest rise in the gripper, of those that were in it
        self._brought: dict[str, float] = {}  # the most `_placed` that each was in the gripper
        self._followed_s = -math.inf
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
        if skill in ("pick", "take") and self.held() is None:
            raise GoalFailed("it reported a pick, but holds nothing")
        if skill in ("place", "put", "fetch") and (held := self.held()):
            raise GoalFailed(f"it reported placing, but still holds {held}")

    def complaints(self) -> list[str]:
        wanted, reasons = self._wanted, []
        if self._truth and self.contacts > wanted.max_contacts:
            reasons.append(f"{self.contacts} contacts, the last between {self._truth.last_contact}")
        for name in self._items:
            if name in wanted.items:
                reasons += [f"{name} {fault}" for fault in self._faults(name, wanted.items[name])]
            elif self._disturbed_m(name):
                reasons.append(f"{name} was moved by {self._moved_m(name):.3f} m")
        if wanted.items and not self.is_still():
            reasons.append("the items did not come to rest")
        return reasons

    def progress(self) -> Progress:
        wanted = self._wanted
        left_alone = (nearness(self._disturbed_m(name), NEAR_M) for name in self._items)
        return Progress(
            tuple(self._share(name, ending) for name, ending in wanted.items.items()),
            (contact_rule(self.contacts, wanted.max_contacts), min(left_alone, default=1.0)),
        )

    def _share(self, name: str, ending: Ending) -> float:
        """An item is reached, and then pushed, or lifted, or else carried to its ending and let go there."""
        if not any(self._faults(name, ending)):
            return 1.0
        reached, placed = nearness(self._closest_m[name], NEAR_M), self._placed(name, ending)
        taken, held = float(name in self._carried_m), self.held() == name
        if ending.pushed:
            return staged([reached, placed * nearness(self._rise_m[name] - HOP_M, NEAR_M)])
        if lifted_m := ending.lifted_m:
            rises_m = (self._carried_m.get(name, 0.0), self._risen_m(name) if held else 0.0)
            lifted = fmean(min(max(rise_m / lifted_m, 0.0), 1.0) for rise_m in rises_m)
            return staged([reached, taken, placed * lifted])
        brought = max(self._brought.get(name, 0.0), placed)
        return staged([reached, taken, brought, 0.0 if held else placed])

    def _placed(self, name: str, ending: Ending) -> float:
        """How near an item now is to its support and its point."""
        share = 1.0
        if ending.on is not None and not self._is_on(name, ending.on):
            share *= nearness(self._off_m(name, ending.on), NEAR_M)
        if ending.seated_in is not None:
            share *= self._seating(name, ending.seated_in).share
        if ending.near is not None:
            share *= nearness(self._miss_m(name, ending.near) - ending.within_m, NEAR_M)
        return share

    def _moved_m(self, name: str) -> float:
        return math.dist(self._pose(name)[:3, 3], self._began[name][:3, 3])

    def _risen_m(self, name: str) -> float:
        return float(self._pose(name)[2, 3] - self._began[name][2, 3])

    def _disturbed_m(self, name: str) -> float:
        """How much farther it moved than it may."""
        most_m = self._wanted.undisturbed_m
        if not most_m or name in self._wanted.items or name in self._meddled:
            return 0.0
        return max(self._moved_m(name) - most_m, 0.0)

    def _miss_m(self, name: str, near: Point2 | str) -> float:
        return math.dist(self._pose(name)[:2, 3], self._pose(near)[:2, 3] if isinstance(near, str) else near)

    def _off_m(self, name: str, support: str) -> float:
        """From the middle of an item's underside to the middle of where it is to stand."""
        if item := self._items.get(support):
            height_m = self._outline_m(support)[:, 2]
            spot_m = (
                *self._pose(support)[:2, 3],
                height_m.min() if item.shape in ("tray", "mat") else height_m.max(),
            )
        else:
            spot_m = (*self._tables[support].pose[:2], self._tables[support].height_m)
        return math.dist((*self._pose(name)[:2, 3], self._outline_m(name)[:, 2].min()), spot_m)

    def _faults(self, name: str, ending: Ending) -> Iterator[str]:
        held = self.held() == name
        if held != bool(ending.lifted_m):
            yield "is still in the gripper" if held else "is not in the gripper"
        elif ending.lifted_m and (rise_m := self._risen_m(name)) < ending.lifted_m:
            yield f"was lifted by only {rise_m:.3f} m"
        if ending.on is not None and not self._is_on(name, ending.on):
            support = self._items.get(ending.on)
            yield f"is not {'in' if support and support.shape == 'tray' else 'on'} {ending.on}"
        if ending.seated_in is not None and (fault := self._seating(name, ending.seated_in).fault):
            yield f"is not seated in {ending.seated_in}: {fault}"
        if (near := ending.near) is not None and (miss_m := self._miss_m(name, near)) > ending.within_m:
            yield f"ended {miss_m:.3f} m from {near if isinstance(near, str) else list(near)}"
        elif isinstance(near, str) and not (ending.on or held) and self._are_stacked(name, near):
            yield f"is stacked with {near}, and not beside it"
        if ending.pushed and self._rise_m[name] > HOP_M:
            yield f"rose by {self._rise_m[name]:.3f} m, so it was not just pushed"

    def _seating(self, plug: str, port: str) -> Seating:
        return Seating.of(self._items[plug], self._items[port], inverse(self._pose(port)) @ self._pose(plug))

    def _are_stacked(self, one: str, other: str) -> bool:
        loose = not (self._items[one].fixed or self._items[other].fixed)
        return loose and (self._is_on(one, other) or self._is_on(other, one))

    def _is_on(self, name: str, support: str) -> bool:
        if support not in self._items:
            table, points_m = self._tables[support], self._outline_m(name)
            resting = abs(points_m[:, 2].min() - table.height_m) <= RESTING_M
            return bool(resting and all(table.covers(x_m, y_m) for x_m, y_m, _ in points_m.tolist()))
        shape, points_m = self._items[support].shape, self._outline_m(name)
        half_m, support_from_base = np.array(self._items[support].size_m) / 2, inverse(self._pose(support))
        if shape not in ("tray", "mat"):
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

    def held(self) -> str | None:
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
            self._rise_m[name] = max(rise_m, self._risen_m(name))
        if self._closest_m and truth.stamp_s >= self._followed_s + FOLLOW_S:
            self._follow(truth)

    def _follow(self, truth: SimArm) -> None:
        self._followed_s, tool_from_map = truth.stamp_s, inverse(self._tool())
        for name, closest_m in self._closest_m.items():
            self._closest_m[name] = min(closest_m, self._astray_m(name, tool_from_map, truth.width_m))
        if (held := self.held()) is not None:
            self._carried_m[held] = max(self._carried_m.get(held, 0.0), self._risen_m(held))
            if ending := self._wanted.items.get(held):
                self._brought[held] = max(self._brought.get(held, 0.0), self._placed(held, ending))

    def _astray_m(self, name: str, tool_from_map: np.ndarray, width_m: float) -> float:
        """How far the hand is from having an item between its fingers, or from one that is to be pushed.

        Distance alone would reward a shut hand that rests on top of it.
        """
        points_m = apply(tool_from_map, self._outline_m(name))
        middle_m = points_m.mean(axis=0)
        if self._wanted.items[name].pushed:
            return math.hypot(*middle_m)
        low_m, high_m = self._arm.spec.gripper.faces_m(width_m)
        jutting_m = (low_m - points_m[:, 0].min(), points_m[:, 0].max() - high_m)
        aside_m = sum(max(each_m + ROOM_M, 0.0) for each_m in jutting_m) + abs(middle_m[1])
        return float(aside_m + max(middle_m[2], -middle_m[2] - self._arm.spec.gripper.finger_length_m, 0.0))

    def _excuse(self, upset: SimUpset) -> None:
        self._meddled.add(upset.item)
