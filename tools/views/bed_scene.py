"""The tracked bed from above, in the base's frame, with the tool and where it has entered the soil."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.geometry import Pose2, arc
from ...core.messages.arm import JointState
from ...core.messages.sensors import Odometry
from ...core.messages.weeding import Bed, Sightings
from ...core.runtime.setup import Setup
from ...core.space import apply

KEPT_STRIKES = 200
FOLLOWED_S = 1.0  # older readings can't be placed from the base's present speed
_MARK_M = 0.008
_BEYOND_M = np.array((0.55, 0.07))  # the tool's reach, along and across


class BedScene:
    """Strikes are taken from the joints' readings, so they show what the tool did and not what was meant."""

    def __init__(self, setup: Setup) -> None:
        self._arm, self._base_from_arm = setup.arm, setup.arm.spec.mount.matrix()
        box = setup.arm.spec.safety.workspace
        (back, right, _), (front, left, _) = box.low_m, box.high_m
        self._reach_m = self._on_base([(back, right), (front, right), (front, left), (back, left)])
        self._strikes_m: deque[np.ndarray] = deque(maxlen=KEPT_STRIKES)  # in the ground frame
        self._in_soil = False

    def window_m(self) -> list[float]:
        """Left, top, width and height, with the base's x to the right and its y upward."""
        low_m, high_m = self._reach_m.min(axis=0) - _BEYOND_M, self._reach_m.max(axis=0) + _BEYOND_M
        return [float(low_m[0]), -float(high_m[1]), *(high_m - low_m).tolist()]

    def follow(self, bed: Bed, odometry: Odometry, readings: Sequence[JointState]) -> None:
        points_m = np.array([plant.point_m for plant in bed.plants]).reshape(-1, 3)
        for joints in readings if len(points_m) else ():
            if (tip_m := self._tip_m(joints)) is not None:
                spot_m = _ground_from_base(bed, odometry, joints.stamp_s).apply(tip_m[:2])
                soil_m = points_m[np.square(points_m[:, :2] - spot_m).sum(axis=1).argmin(), 2]
                if tip_m[2] < soil_m and not self._in_soil:
                    self._strikes_m.append(spot_m)
                self._in_soil = bool(tip_m[2] < soil_m + (_MARK_M if self._in_soil else 0))

    def shapes(
        self, bed: Bed | None, odometry: Odometry | None, seen: Sightings | None, joints: JointState | None
    ) -> tuple[list[Any], list[Any]]:
        """Outlines as a kind and corners, and discs as a kind, x, y and radius. None is for what is stale."""
        outlines = [("reach", self._reach_m)]
        outlines += [("view", self._on_base(seen.view_m))] if seen else []
        discs = []
        if bed and odometry:
            base_from_ground = _ground_from_base(bed, odometry, odometry.stamp_s).inverse()
            outlines += [(one.label, base_from_ground.apply(np.array(one.outline_m))) for one in bed.plants]
            discs += [("strike", base_from_ground.apply(spot_m), _MARK_M) for spot_m in self._strikes_m]
        if joints and (tip_m := self._tip_m(joints)) is not None:
            discs.append(("tool", tip_m[:2], 2 * _MARK_M))
        return (
            [(kind, corners_m.round(3).tolist()) for kind, corners_m in outlines],
            [(kind, *centre_m.round(3).tolist(), radius_m) for kind, centre_m, radius_m in discs],
        )

    def _tip_m(self, joints: JointState) -> np.ndarray | None:
        fits = len(joints.q_rad) == len(self._arm.spec.home_rad)
        return (self._base_from_arm @ self._arm.frames(joints.q_rad)[-1])[:3, 3] if fits else None

    def _on_base(self, points_m: Any) -> np.ndarray:
        return apply(self._base_from_arm, np.asarray(points_m)[..., :2] @ np.eye(2, 3))[..., :2]


def _ground_from_base(bed: Bed, odometry: Odometry, time_s: float) -> Pose2:
    later_s = min(max(time_s - odometry.stamp_s, -FOLLOWED_S), FOLLOWED_S)
    moved = arc(odometry.linear_mps * later_s, odometry.angular_rps * later_s)
    return bed.ground_from_odometry @ odometry.pose @ moved
