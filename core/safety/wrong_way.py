"""Notices a wheel that turns against its command, as one does whose motor or encoder is reversed.

It judges by travel, not speed, so noise and coarse encoders add up to nothing. A wheel whose motor and
encoder are both reversed, or a swap of left and right, looks right from here.
"""

from dataclasses import dataclass, field

from ..messages.motion import Intervention
from ..robot import BaseSpec
from . import rules
from .odometry import WheelOdometry
from .sweep import Twist

MAX_AGAINST_M = 0.08
LAG_S = 0.5  # how long a sluggish speed loop may carry on the old way


@dataclass
class _Wheel:
    name: str
    side: int  # -1 is left
    direction: int = 0  # of the command
    furthest_m: float = 0.0  # in that direction
    coast_m: float = 0.0  # what it may need to stop, if it was going the other way


@dataclass
class WrongWayWatch:
    base: BaseSpec
    wheels: tuple[_Wheel, _Wheel] = field(default_factory=lambda: (_Wheel("left", -1), _Wheel("right", 1)))

    def check(self, sent: Twist, odometry: WheelOdometry) -> Intervention | None:
        """Call it after each wheel reading."""
        if not odometry.history:
            return None
        latest, found = odometry.history[-1], None
        for wheel in self.wheels:
            lever_m = wheel.side * self.base.track_m / 2
            asked_mps = sent.linear_mps + lever_m * sent.angular_rps
            direction = (asked_mps > 0) - (asked_mps < 0)
            along_m = direction * (latest.driven_m + lever_m * latest.turned_rad)
            if direction != wheel.direction:
                speed_mps = odometry.twist.linear_mps + lever_m * odometry.twist.angular_rps
                against_mps = max(-direction * speed_mps, 0.0)
                wheel.direction, wheel.furthest_m = direction, along_m
                wheel.coast_m = against_mps * LAG_S + against_mps**2 / self.base.brake_mps2
            wheel.furthest_m = max(wheel.furthest_m, along_m)
            against_m, limit_m = wheel.furthest_m - along_m, MAX_AGAINST_M + wheel.coast_m
            if against_m > limit_m:
                found = found or rules.WRONG_WAY(against_m, limit_m, wheel.name)
        return found
