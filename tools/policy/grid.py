"""Fixed poses for a task's item: over the region in which its scenario lays it, and outside that region."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from ...core.arm.spots import reaches_from_above
from ...core.errors import ConfigError
from ...core.geometry import Pose2
from ...core.table import Item
from ...core.table_layout import overlap_m
from ..scenarios.file import Scenario
from ..scenarios.trial import draw_layout

SAMPLES = 1000
SHARES = (0.1, 0.5, 0.9)  # the quantiles at which the grid's lines lie
DISTANCES, BEARINGS = ("near", "middle", "far"), ("right", "ahead", "left")
TURN_STEP_DEG = 5
OUTSIDE_M = (0.02, 0.04)  # from the nearest sample
LATTICE_M = 0.01
APART_M = 0.03  # between two positions outside


@dataclass(frozen=True)
class Placement:
    position: str  # its name
    pose: Pose2
    seed: int  # of the other items

    @property
    def turn_deg(self) -> int:
        return round(math.degrees(self.pose.yaw_rad))


class Region:
    """Known by samples of the scenario's own layouts, so it follows whatever rule those obey."""

    def __init__(self, scenario: Scenario, item: str) -> None:
        self._scenario, self._item = scenario, _named(scenario.items, item)
        count, own = 1 if self._item.pose else SAMPLES, (item, self._item.stands_in)
        alone = replace(
            scenario, items=tuple(each for each in scenario.items if each.pose or each.name in own)
        )
        poses = np.array([_named(_laid(alone, seed), item).pose for seed in range(count)])
        self.samples_m, self._turns_rad = poses[:, :2], _turns_rad(self._item, poses[:, 2])

    def grid(self, seeds: Iterator[int]) -> list[Placement]:
        """Three bearings from the arm's foot, by three distances, by three turns."""
        if self._item.pose:
            return [Placement("its own", self._item.pose, next(seeds))]
        bearings_rad, placements = np.arctan2(self.samples_m[:, 1], self.samples_m[:, 0]), []
        for bearing, way_rad in zip(BEARINGS, np.quantile(bearings_rad, SHARES), strict=True):
            along_m = self.samples_m[np.abs(bearings_rad - way_rad).argsort()[: SAMPLES // 10]]
            for distance, far_m in zip(DISTANCES, np.quantile(np.hypot(*along_m.T), SHARES), strict=True):
                misses_m = along_m - far_m * np.array((math.cos(way_rad), math.sin(way_rad)))
                nearest_m, name = along_m[np.hypot(*misses_m.T).argsort()].round(3), f"{distance} {bearing}"
                turns = [*zip(self._turns_rad, seeds, strict=False)]
                cells = (
                    [Placement(name, Pose2(x, y, rad), seed) for rad, seed in turns]
                    for x, y in nearest_m.tolist()
                )
                placements += next((cell for cell in cells if all(map(self._fits, cell))), [])
        return placements

    def outside(self, count: int, seeds: Iterator[int]) -> list[Placement]:
        """Spread round the region's edge. Those that the arm reaches from straight above are taken first."""
        low_m, high_m = self.samples_m.min(axis=0) - OUTSIDE_M[1], self.samples_m.max(axis=0) + OUTSIDE_M[1]
        lattice_m = np.array([*product(*map(np.arange, low_m.round(2), high_m, [LATTICE_M] * 2))]).round(3)
        away_m = KDTree(self.samples_m).query(lattice_m)[0]
        rim_m = lattice_m[(OUTSIDE_M[0] <= away_m) & (away_m <= OUTSIDE_M[1])]
        reached = np.array([reaches_from_above(self._scenario.stack.setup.arm, *at_m) for at_m in rim_m])
        room_m, placements = np.full(len(rim_m), 10.0), []
        while len(placements) < count and (free := room_m >= APART_M).any():
            best = int(np.argmax(np.where(free, room_m + 100 * reached, 0)))
            (x_m, y_m), room_m[best] = rim_m[best].tolist(), 0
            pose = Pose2(x_m, y_m, self._turns_rad[len(placements) % len(self._turns_rad)])
            if self._fits(placement := Placement(f"{x_m:.2f}, {y_m:.2f}", pose, next(seeds))):
                placements.append(placement)
                room_m = np.minimum(room_m, np.hypot(*(rim_m - rim_m[best]).T) + 1e-9)
        return placements

    def _fits(self, placement: Placement) -> bool:
        try:
            items = _laid(with_item_at(self._scenario, self._item.name, placement.pose), placement.seed)
        except ConfigError:
            return False
        ours = _named(items, self._item.name)
        others = (
            item for item in items if item.name not in (ours.name, ours.stands_in) and item.shape != "mat"
        )
        return all(overlap_m(ours, other) <= 0 for other in others)


def with_item_at(scenario: Scenario, name: str, pose: Pose2) -> Scenario:
    """The items that have no pose are then laid clear of it."""
    moved = (item.model_copy(update={"pose": pose}) if item.name == name else item for item in scenario.items)
    return replace(scenario, items=tuple(moved))


def _turns_rad(item: Item, yaws_rad: np.ndarray) -> list[float]:
    """Three that differ for an item of this shape: a cube looks the same after a quarter turn."""
    if item.pose or item.shape == "cylinder":
        return [float(yaws_rad[0]) if item.pose else 0.0]
    if np.ptp(yaws_rad) > 0.9 * math.tau:
        period_rad = math.tau / (4 if item.shape == "box" and item.size_m[0] == item.size_m[1] else 2)
        return [step * period_rad / 3 for step in range(3)]
    steps = np.degrees(np.quantile(yaws_rad, SHARES)) / TURN_STEP_DEG
    return np.radians(np.unique(steps.round()) * TURN_STEP_DEG).tolist()


def _laid(scenario: Scenario, seed: int) -> tuple[Item, ...]:
    return draw_layout(scenario, seed)[0].world.scene.items


def _named(items: tuple[Item, ...], name: str) -> Item:
    return next(item for item in items if item.name == name)
