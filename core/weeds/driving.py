"""One pass along a row: how fast to drive, which way, and when it is over."""

import math

import numpy as np

from ..geometry import Pose2
from ..messages.arm import TICK_S
from ..messages.motion import Velocity
from ..messages.weeding import Bed
from ..robot import BaseSpec
from ..safety.bed_rule import BedRule
from ..safety.interlock import LOW_STALE_S
from .row import Row
from .settings import WeedingSpec
from .striking import Course, Striker

GENTLE = 0.5  # of what the base can do, since the tip rides on a forecast of its motion
MAX_LEAN_M = 0.02  # off the row, towards a weed at the edge of the tool's reach
ARRIVED_M = 0.005
CREEP_MPS = 0.01
MAX_STEP_S = 0.1
CAUTIONS = (1.0, 0.8, 0.6, 0.4, 0.2)  # shares of the speed


class Pass:
    def __init__(
        self, base: BaseSpec, spec: WeedingSpec, striker: Striker, length_m: float | None, start: Course
    ) -> None:
        self._base, self._spec, self._striker, self._length_m = base, spec, striker, length_m or math.inf
        self._row, self._at = Row(start.ground_from_base), start.ground_from_base
        self._brake_mps2 = GENTLE * min(base.accel_mps2, base.brake_mps2)
        self.driven_m = self._speed_mps = self._sees_m = self._lean_m = 0.0
        self.steered_s = self.advanced_s = start.time_s  # the second: when it last drove or struck
        self._cautions: dict[int, tuple[Pose2, float]] = {}  # by weed: its place, and the most speed there

    @property
    def has_row(self) -> bool:
        return self._row.ground_from_row is not None

    @property
    def arrived(self) -> bool:
        return self._left_m() < ARRIVED_M and not self._speed_mps

    def see(self, bed: Bed, ground_from_base: Pose2) -> None:
        self._row.see(bed.plants, ground_from_base)
        self._lean_m = self._lean_towards(bed, ground_from_base)
        self._look_beyond_weeds(bed, ground_from_base.yaw_rad)
        if bed.views_m:
            self._sees_m = float(ground_from_base.inverse().apply(np.array(bed.views_m[-1]))[:, 0].max())

    def steer(self, now_s: float, course: Course) -> Velocity:
        self.driven_m += (self._at.inverse() @ course.ground_from_base).x_m
        self._at, change_mps = (
            course.ground_from_base,
            self._brake_mps2 * min(now_s - self.steered_s, MAX_STEP_S),
        )
        self.advanced_s = (
            now_s if course.linear_mps > CREEP_MPS else max(self.advanced_s, self._striker.struck_s)
        )
        self.steered_s, left_m, curvature = now_s, self._left_m(), self._row.curvature(self._at, self._lean_m)
        wanted_mps = min(
            self._striker.pace_mps(now_s, course, self._brake_mps2) if self.has_row else math.inf,
            self._cautious_mps(),
            self._base.max_speed_mps,
            self._base.max_turn_rps / max(abs(curvature), 1e-9),
            math.sqrt(self._brake_mps2 * left_m) if left_m >= ARRIVED_M else 0.0,
        )
        self._speed_mps = min(
            max(wanted_mps, self._speed_mps - change_mps, 0.0), self._speed_mps + change_mps
        )
        return Velocity(linear_mps=self._speed_mps, angular_rps=self._speed_mps * curvature)

    def held_to(self, speed_mps: float) -> None:
        """The base was kept this slow, so it picks up gently from there."""
        self._speed_mps = min(self._speed_mps, max(speed_mps, 0.0) + 5 * CREEP_MPS)

    def _look_beyond_weeds(self, bed: Bed, yaw_rad: float) -> None:
        """A tine whose node dies in a strike is dragged until the base stands. It must reach no crop."""
        striker, most_mps = self._striker, self._spec.speed_mps
        rule = BedRule(bed, 0.0, striker.tool.spec.gripper.finger_width_m / 2)
        self._cautions = {id: caution for id, caution in self._cautions.items() if id == striker.target}
        for id, aim_m in striker.targets.aims_m.items():
            at = Pose2(float(aim_m[0]), float(aim_m[1]), yaw_rad)
            for speed_mps in (share * most_mps for share in CAUTIONS):
                drag_m = speed_mps * (LOW_STALE_S + TICK_S + speed_mps / (2 * self._base.brake_mps2))
                self._cautions[id] = at, speed_mps
                if not rule.crop_within(0.0, at[:2], (at @ Pose2(drag_m, 0.0))[:2]):
                    break

    def _cautious_mps(self) -> float:
        """The base is down to a weed's speed by the time that the weed is within the tool's reach."""
        speeds_mps, base_from_ground = [self._spec.speed_mps], self._at.inverse()
        for at, speed_mps in self._cautions.values():
            ahead_m = max((base_from_ground @ at).x_m - float(self._striker.tool.high_m[0]), 0.0)
            speeds_mps.append(math.sqrt(speed_mps**2 + self._brake_mps2 * ahead_m))
        return min(speeds_mps)

    def _lean_towards(self, bed: Bed, ground_from_base: Pose2) -> float:
        """For the next weed that the tool might not reach from the row's middle, if a little will do."""
        if not (row := self._row.ground_from_row):
            return 0.0
        low_m, high_m, inset_m = self._striker.tool.low_m, self._striker.tool.high_m, MAX_LEAN_M / 2
        weeds_m = np.array([p.point_m[:2] for p in bed.plants if p.label == "weed"]).reshape(-1, 2)
        ahead_m, sides_m = ground_from_base.inverse().apply(weeds_m)[:, 0], row.inverse().apply(weeds_m)[:, 1]
        beyond_m = sides_m - sides_m.clip(low_m[1] + inset_m, high_m[1] - inset_m)
        worth = (beyond_m != 0) & (np.abs(beyond_m) < MAX_LEAN_M) & (ahead_m > (low_m[0] + high_m[0]) / 2)
        return math.copysign(MAX_LEAN_M, beyond_m[worth][ahead_m[worth].argmin()]) if worth.any() else 0.0

    def _left_m(self) -> float:
        """To the length asked for, or to where the camera has seen no crop for `row_gap_m`."""
        last = self._row.ground_from_row
        bare_m = self._sees_m - (self._at.inverse() @ last).x_m if last else self.driven_m
        return min(self._length_m - self.driven_m, self._spec.row_gap_m - bare_m)
