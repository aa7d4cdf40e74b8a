"""What a weeder's tine and wheels did to its bed, from the simulator's truth alone."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from ...core.bed import CropBed, wheels_m
from ...core.geometry import Point2, Pose2
from ...core.messages import topics
from ...core.messages.simulation import SimArm, SimState
from ...core.messages.topic import M, Topic
from ...core.runtime.setup import Setup
from ...hal.sim.physics import pose_between
from ..timeline import Timeline, decode

HIT_M = 0.01  # a strike this near a stem has struck the plant
NEAR_M = 0.03  # one this near a weed's stem was meant for it
ALLOWANCE_M = 0.01  # beyond the crop margin, for the tine's own width and the robot's errors
WHEEL_M = 0.03  # a wheel flattens a crop whose stem is this near
PLANT_M = 0.1  # no plant is taller, or has longer leaves
STEP_M = 0.001  # the tine's path is checked this finely


class Strike(NamedTuple):
    at_s: float
    point_m: Point2  # where the tine entered the soil, in the bed's frame
    met: Literal["weed", "repeat", "off_stem", "soil"]


@dataclass
class Weeding:
    """A run's figures."""

    weeds: int
    weeds_struck: int
    reachable: int
    reachable_struck: int
    crops: int
    crops_struck: int
    strikes: int
    repeats: int  # on weeds that were struck before
    off_stem: int  # near a weed, but not near enough
    on_soil: int  # near no weed
    closest_to_crop_m: float | None  # from the tine's axis, while it was below that crop's top, to a leaf
    mean_speed_mps: float  # while the tool was over the bed
    errors_m: list[float]  # from each reachable weed's stem to the nearest strike, if that was near it
    missed: list[dict[str, Any]]  # the reachable weeds that still stand


def totals(runs: list[Weeding]) -> dict[str, Any]:
    total: dict[str, Any] = {
        field.name: sum(getattr(run, field.name) for run in runs)
        for field in fields(Weeding)
        if field.type is int
    }
    errors_m = [error_m for run in runs for error_m in run.errors_m]
    gaps_m = [run.closest_to_crop_m for run in runs if run.closest_to_crop_m is not None]
    return total | {
        "share_of_reachable": total["reachable_struck"] / total["reachable"] if total["reachable"] else None,
        "share_of_all": total["weeds_struck"] / total["weeds"] if total["weeds"] else None,
        "error_m": {f"p{rank}": float(np.percentile(errors_m, rank)) for rank in (50, 95, 99) if errors_m},
        "closest_to_crop_m": min(gaps_m, default=None),
        "mean_speed_mps": sum(run.mean_speed_mps for run in runs) / len(runs),
    }


def in_words(total: dict[str, Any]) -> str:
    return (
        "struck {reachable_struck} of {reachable} reachable weeds ({weeds_struck} of all {weeds}) "
        "and {crops_struck} of {crops} crops, at {mean_speed_mps:.2f} m/s"
    ).format_map(total)


class BedTally:
    """Give it every SimState and SimArm. It follows the tine between them in straight lines."""

    def __init__(self, setup: Setup, bed: CropBed) -> None:
        self.bed, self._robot, self._arm = bed, setup.robot, setup.arm
        self.crops = [plant for plant in bed.plants if plant.is_crop]
        self.weeds = [plant for plant in bed.plants if not plant.is_crop]
        self._crops_m, self._weeds_m = (
            np.array([plant.stem_m for plant in plants]).reshape(-1, 2) for plants in (self.crops, self.weeds)
        )
        self._leaves_m = [(crop.outlines_m() - crop.stem_m).astype(np.float32) for crop in self.crops]
        self._base_from_arm = self._arm.spec.mount.matrix()
        self.reachable = np.array([self._is_reachable(stem_m) for stem_m in self._weeds_m], bool)
        self.strikes: list[Strike] = []
        self.misses_m = np.full(len(self.weeds), math.inf)  # from each weed to the nearest strike
        self.crops_struck, self.crops_flattened = np.zeros((2, len(self.crops)), bool)
        self._closest_m, self._over_bed_m, self._over_bed_s = math.inf, 0.0, 0.0
        self._state: SimState | None = None
        self._waiting: deque[SimArm] = deque()
        self._tip_m: np.ndarray | None = None  # x, y, and the height above the soil

    def see_arm(self, truth: SimArm) -> None:
        self._waiting.append(truth)

    def see_base(self, state: SimState) -> None:
        before, self._state = self._state or state, state
        while self._waiting and (truth := self._waiting[0]).stamp_s <= state.stamp_s:
            self._follow_tine(self._waiting.popleft(), pose_between(before, state, truth.stamp_s))
        on_bed = self.bed.head.inverse() @ state.pose
        apart_m = on_bed.apply(wheels_m(self._robot))[:, None] - self._crops_m
        self.crops_flattened |= (np.square(apart_m).sum(axis=2) < WHEEL_M**2).any(axis=0)
        if 0 <= (on_bed @ Pose2(*self._base_from_arm[:2, 3])).x_m <= self.bed.length_m:
            self._over_bed_m += state.pose.distance_to(before.pose)
            self._over_bed_s += state.stamp_s - before.stamp_s

    def see_recorded(self, timeline: Timeline, from_s: float = -math.inf, to_s: float = math.inf) -> None:
        def told(topic: Topic[M]) -> Iterator[M]:
            return filter(None, (decode(topic, each) for each in timeline.between(topic.name, from_s, to_s)))

        self._waiting.extend(told(topics.SIM_ARM))
        for state in told(topics.SIM_STATE):
            self.see_base(state)

    def figures(self) -> Weeding:
        struck, met = self.misses_m <= HIT_M, [strike.met for strike in self.strikes]
        missed = [
            {"kind": weed.kind, "stem_m": weed.stem_m, "by_m": round(by_m, 4) if by_m <= NEAR_M else None}
            for weed, by_m, reachable in zip(self.weeds, self.misses_m.tolist(), self.reachable, strict=True)
            if reachable and by_m > HIT_M
        ]
        return Weeding(
            weeds=len(self.weeds),
            weeds_struck=int(struck.sum()),
            reachable=int(self.reachable.sum()),
            reachable_struck=int((struck & self.reachable).sum()),
            crops=len(self.crops),
            crops_struck=int(self.crops_struck.sum()),
            strikes=len(met),
            repeats=met.count("repeat"),
            off_stem=met.count("off_stem"),
            on_soil=met.count("soil"),
            closest_to_crop_m=round(self._closest_m, 4) if self._closest_m < math.inf else None,
            mean_speed_mps=self._over_bed_m / self._over_bed_s if self._over_bed_s else 0.0,
            errors_m=self.misses_m[self.reachable & (self.misses_m <= NEAR_M)].round(4).tolist(),
            missed=missed,
        )

    def _is_reachable(self, stem_m: np.ndarray) -> bool:
        """By a robot whose middle runs exactly over the row."""
        workspace, weeding = self._arm.spec.safety.workspace, self._robot.weeding
        stroke_m = [
            self._base_from_arm[1] @ (*corner_m, 1) for corner_m in (workspace.low_m, workspace.high_m)
        ]
        clear_m = (weeding.crop_margin_m if weeding else 0.0) + ALLOWANCE_M
        return min(stroke_m) <= stem_m[1] - self.bed.row_m(stem_m[0]) <= max(stroke_m) and all(
            self._gap_m(crop, stem_m) >= clear_m for crop in self._crops_near(stem_m, clear_m)
        )

    def _crops_near(self, point_m: np.ndarray, within_m: float) -> np.ndarray:
        return np.flatnonzero(np.hypot(*(self._crops_m - point_m[:2]).T) < PLANT_M + within_m)

    def _gap_m(self, crop: int, point_m: np.ndarray) -> float:
        """To the crop's leaves, as seen from above. Negative on one."""
        point = (point_m[:2] - self._crops_m[crop]).tolist()
        return -max(cv2.pointPolygonTest(leaf, point, measureDist=True) for leaf in self._leaves_m[crop])

    def _follow_tine(self, truth: SimArm, pose: Pose2) -> None:
        bed_from_arm = self.bed.bed_from_base(self._robot, pose) @ self._base_from_arm
        tip_m = (bed_from_arm @ self._arm.chain.fk(truth.q_rad))[:3, 3]
        tip_m[2] -= self.bed.ground_m(tip_m[0], tip_m[1])
        before_m, self._tip_m = tip_m if self._tip_m is None else self._tip_m, tip_m
        if before_m[2] > 0 >= tip_m[2]:
            self._strike(
                truth.stamp_s, before_m + (tip_m - before_m) * before_m[2] / (before_m[2] - tip_m[2])
            )
        length_m, radius_m = math.dist(before_m, tip_m), self._arm.spec.gripper.finger_width_m / 2
        for crop in self._crops_near(tip_m, length_m):
            if min(before_m[2], tip_m[2]) > (height_m := self.crops[crop].height_m):
                continue
            path_m = np.linspace(before_m, tip_m, 2 + int(length_m / STEP_M))
            for point_m in path_m[path_m[:, 2] <= height_m]:
                gap_m = self._gap_m(crop, point_m)
                self._closest_m = min(self._closest_m, max(gap_m, 0.0))
                self.crops_struck[crop] |= (
                    gap_m <= radius_m or math.dist(point_m[:2], self._crops_m[crop]) <= HIT_M
                )

    def _strike(self, at_s: float, point_m: np.ndarray) -> None:
        apart_m = np.hypot(*(self._weeds_m - point_m[:2]).T)
        if (hit := apart_m <= HIT_M).any():
            met = "weed" if (self.misses_m[hit] > HIT_M).any() else "repeat"
        else:
            met = "off_stem" if (apart_m <= NEAR_M).any() else "soil"
        self.misses_m = np.minimum(self.misses_m, apart_m)
        self.strikes.append(Strike(at_s, (float(point_m[0]), float(point_m[1])), met))
