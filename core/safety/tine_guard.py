"""A weeder's tine: where it may be low, when it holds the base, and the lift that ends a strike gone wrong.

Places on the ground are kept in the odometry frame, which no new picture of the bed shifts.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arm.gantry import Gantry
from ..arm.model import ArmModel
from ..errors import ConfigError
from ..geometry import Point2, Pose2, arc
from ..messages.arm import TICK_S, JointState
from ..messages.motion import Intervention
from ..messages.sensors import Odometry
from ..messages.topics import BED, CMD_JOINTS, ODOMETRY
from ..messages.weeding import Bed
from ..robot import BaseSpec
from ..weeds.settings import WeedingSpec
from . import tine_rules as rules
from .bed_rule import BedRule

Posture = tuple[float, ...]

ODOMETRY_S = 0.1  # the oldest that places a strike
SLANT = 0.02  # sideways per upwards, of a rise that counts as straight
DRAG_M = 0.015
REACTION_S = 0.04  # from asking the base to stop until it brakes
STANDING = 0.01  # in m/s and rad/s
LIFT_S = 0.5  # a tine that is not up by then is stuck


@dataclass
class Lift:
    cause: Intervention
    began_s: float
    stepped_s: float = -math.inf
    speed_mps: float = 0.0


@dataclass
class TineGuard:
    model: ArmModel
    weeding: WeedingSpec
    base: BaseSpec
    bed: Bed | None = None
    bed_s: float = -math.inf
    rule: BedRule | None = None  # of `bed`, once it is needed
    odometry: Odometry | None = None
    odometry_s: float = -math.inf
    anchor_m: Point2 | None = None  # the place that the rule last passed, until the tine is up again
    anchored_s: float = -math.inf
    entry_m: Point2 | None = None  # where the tine was measured to go low
    passed_s: float = -math.inf
    low_until_s: float = -math.inf  # the tine trails its setpoints, so it may yet sink after they have risen
    lift: Lift | None = None

    def __post_init__(self) -> None:
        self.gantry = Gantry(self.model)
        self._home_m = float(self.gantry.tip_m(self.model.spec.home_rad)[2])
        if self._home_m <= self.weeding.travel_height_m:
            raise ConfigError(
                f"arm.home_rad puts the tine {self._home_m:.3f} m above the soil; "
                f"it must be above weeding.travel_height_m, {self.weeding.travel_height_m:g} m"
            )

    def see(self, bed: Bed, now_s: float) -> None:
        self.bed, self.bed_s, self.rule = bed, min(bed.stamp_s, now_s), None

    def ride(self, odometry: Odometry, now_s: float) -> None:
        if self.odometry and _run_of(odometry.sender) != _run_of(self.odometry.sender):
            self.raise_it(rules.PLACE_UNKNOWN(detail="the odometry began anew"), now_s)
            self.anchor_m = None
        self.odometry, self.odometry_s = odometry, min(odometry.stamp_s, now_s)

    def is_low(self, *postures: Posture) -> bool:
        return any(self.gantry.tip_m(q)[2] < self.weeding.travel_height_m for q in postures)

    def admit(self, held: Posture, q: Posture, reading: JointState, now_s: float) -> Intervention | None:
        """Why the setpoint may not go from `held` to `q`. None: it goes, so this rule comes last."""
        if now_s < self.low_until_s or self.is_low(held, q, reading.q_rad):
            if not (refusal := self._refusal(held, q, reading, now_s)):
                self.anchor_m, self.anchored_s = self._heading_for(q, now_s), now_s
            else:
                *aside_m, rise_m = self.gantry.tip_m(q) - self.gantry.tip_m(held)
                if math.hypot(*aside_m) > SLANT * rise_m + 1e-12:
                    return refusal
            if self.is_low(q):
                self.low_until_s = now_s + self.model.spec.lag_s + TICK_S / 2
        self.passed_s = now_s
        return None

    def neglect(self, held: Posture, reading: JointState, now_s: float) -> Intervention | None:
        """Why a strike can't be left to its sender any longer."""
        if self.lift or self.anchor_m is None:
            return None
        if not self.is_low(held, reading.q_rad):
            self.anchor_m = self.anchor_m if now_s < self.low_until_s else None
            return None
        slip_m, age_s = math.dist(self._heading_for(held, now_s), self.anchor_m), now_s - self.anchored_s
        limit_s = 1.5 * TICK_S if slip_m > self.weeding.crop_margin_m / 2 else CMD_JOINTS.stale_s
        return rules.LEFT_LOW(age_s, limit_s) if age_s > limit_s else None

    def raise_it(self, cause: Intervention, now_s: float) -> None:
        """End a strike that is under way. A tine that was found down stays there until it is asked up."""
        if self.anchor_m is None or self.lift:
            return
        if cause.action == "latch" and self._stands(now_s):  # nothing would drag it
            self.anchor_m = None
        else:
            self.lift = Lift(cause, now_s)

    def rise(self, held: Posture, reading: JointState, now_s: float) -> list[Posture]:
        """The lift's next setpoint, if one is due: straight up from the ground, or else from the base."""
        lift, spec, tip_m = self.lift, self.model.spec, self.gantry.tip_m(held)
        if not lift or now_s - lift.stepped_s < TICK_S / 2:
            return []
        left_m, step_s = max(self._home_m - tip_m[2], 0.0), min(now_s - lift.stepped_s, TICK_S)
        up = left_m < 1e-9 and now_s >= self.low_until_s and not self.is_low(reading.q_rad)
        if up or now_s - lift.began_s > LIFT_S:
            self.lift = self.anchor_m = None
            return []
        stoppable_mps = math.sqrt(2 * spec.max_accel_rps2 * left_m)
        lift.speed_mps = min(lift.speed_mps + spec.max_accel_rps2 * step_s, spec.max_speed_rps, stoppable_mps)
        lift.stepped_s, tip_m[2] = now_s, tip_m[2] + min(lift.speed_mps * step_s, left_m)
        tips_m = [tip_m]
        if self.anchor_m and now_s - self.odometry_s <= ODOMETRY.stale_s:
            base_from_odometry = self._pose_at(now_s + spec.lag_s).inverse()
            aside_m = np.subtract((base_from_odometry @ Pose2(*self.anchor_m))[:2], tip_m[:2])
            share = min(spec.max_speed_rps * step_s / (math.hypot(*aside_m) + 1e-12), 1.0)
            tips_m.insert(0, tip_m + np.append(share * aside_m, 0.0))
        return [tuple(self.gantry.joints(tip_m).tolist()) for tip_m in tips_m]

    def base_stop(self, held: Posture, reading: JointState, now_s: float) -> Intervention | None:
        """Why the base must stand."""
        place_m = self._place(reading.q_rad, min(reading.stamp_s or now_s, now_s)) if self.anchor_m else None
        self.entry_m = (self.entry_m or place_m) if place_m and self.is_low(reading.q_rad) else None
        if self.lift:
            return self.lift.cause
        if not self.is_low(held, reading.q_rad):
            return None
        if not (place_m and self.odometry):
            height_m = min(self.gantry.tip_m(q)[2] for q in (held, reading.q_rad))
            return rules.DOWN(float(height_m), self.weeding.travel_height_m)
        if self.entry_m and (dragged_m := math.dist(place_m, self.entry_m)) > DRAG_M:
            return rules.DRAGGED(dragged_m, DRAG_M)
        tip_m, linear_mps, angular_rps = (
            self.gantry.tip_m(held),
            self.odometry.linear_mps,
            self.odometry.angular_rps,
        )
        ground_mps = np.array((angular_rps * tip_m[1] - linear_mps, -angular_rps * tip_m[0], 0.0))
        braking_m = ground_mps * (REACTION_S + math.hypot(*ground_mps) / (2 * self.base.brake_mps2))
        if self.is_low(held) and (room_m := self.gantry.room_m(tip_m + braking_m)) < 0:
            return rules.STROKE(math.hypot(*braking_m) + room_m, math.hypot(*braking_m))
        return None

    def _refusal(self, held: Posture, q: Posture, reading: JointState, now_s: float) -> Intervention | None:
        bed, odometry, tine = self.bed, self.odometry, self.model.spec.tine
        if self.weeding.model is None or tine is None:
            return rules.NO_MODEL()
        if bed is None:
            return rules.BED_STALE(detail="no plants have been tracked yet")
        if now_s - self.bed_s > BED.stale_s:
            return rules.BED_STALE(now_s - self.bed_s, BED.stale_s, "the bed was seen too long ago")
        if odometry is None or now_s - self.odometry_s > ODOMETRY_S:
            return rules.PLACE_UNKNOWN(now_s - self.odometry_s, ODOMETRY_S, "the odometry is stale")
        if _run_of(bed.odometry) != _run_of(odometry.sender):
            return rules.PLACE_UNKNOWN(detail="the plants were placed by another run of the odometry")
        rule = self.rule = self.rule or BedRule(bed, self.weeding.crop_margin_m, tine.radius_m)
        start_m, end_m, measured_m = (
            (bed.ground_from_odometry @ Pose2(*place_m))[:2]
            for place_m in (
                self._heading_for(held, max(self.passed_s, now_s - 2 * TICK_S)),
                self._heading_for(q, now_s),
                self._place(reading.q_rad, min(reading.stamp_s or now_s, now_s)),
            )
        )
        # The tine itself may be late or jammed. Half the margin is there for that.
        return rule.refusal(start_m, end_m) or rule.crop_within(rule.margin_m / 2, measured_m, end_m)

    def _stands(self, now_s: float) -> bool:
        odometry = self.odometry if now_s - self.odometry_s <= ODOMETRY_S else None
        return bool(odometry and max(abs(odometry.linear_mps), abs(odometry.angular_rps)) < STANDING)

    def _heading_for(self, q: Posture, sent_s: float) -> Point2:
        """The place on the ground that a setpoint means: the base drives on while the tine gets there."""
        return self._place(q, sent_s + self.model.spec.lag_s)

    def _place(self, q: Posture, at_s: float) -> Point2:
        x_m, y_m, _ = self.gantry.tip_m(q).tolist()
        return (self._pose_at(at_s) @ Pose2(x_m, y_m))[:2]

    def _pose_at(self, at_s: float) -> Pose2:
        odometry, ahead_s = self.odometry, at_s - self.odometry_s
        assert odometry  # nothing is placed before the rule has passed once
        return odometry.pose @ arc(odometry.linear_mps * ahead_s, odometry.angular_rps * ahead_s)


def _run_of(sender: tuple[str, int, int] | None) -> tuple[str, int] | None:
    return sender and sender[:2]
