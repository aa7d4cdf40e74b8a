"""The gate with all that it needs to remember: scans, wheel readings, commands and the latch."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..messages.message import Origin
from ..messages.motion import Halt, Intervention
from ..messages.sensors import LaserScan
from ..robot import Robot
from . import rules
from .commands import Arbiter
from .gate import Surroundings, gate
from .interlock import ARM_OUT
from .lidar_health import LidarHealth
from .near_miss import NearMissWatch
from .obstacles import Obstacles
from .odometry import WheelOdometry
from .ramp import ramp
from .sweep import STILL, Twist, corner_speed_mps, nearest
from .wrong_way import WrongWayWatch

MOVING_MPS = 0.03
MAX_RAMP_STEP_S = 0.1
SWEEP_SHARES = (1 / 3, 2 / 3, 1.0)  # at which odometry places a sweep, since the base may brake within one


@dataclass
class Guard:
    robot: Robot
    latch: Intervention | None = None
    latch_known: bool = False  # whether the stored one has been read
    threat: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # in the odometry frame
    sent: Twist = STILL
    commanded_by: Origin | None = None
    decided_s: float = -math.inf
    blocked: bool = False

    def __post_init__(self) -> None:
        self.wheels, self.commands = WheelOdometry(self.robot.base), Arbiter(self.robot.base)
        self.lidar, self.obstacles = LidarHealth(), Obstacles(self.robot)
        self.near_miss, self.wrong_way = NearMissWatch(self.robot), WrongWayWatch(self.robot.base)

    def see(self, scan: LaserScan, now_s: float) -> Intervention | None:
        """Take a scan. Returns a near miss, if it calls for a latch."""
        stamp_s, sweep_s = scan.stamp_s or now_s, scan.sweep_s
        odom_from_scan = self.wheels.pose_at(stamp_s)
        if not self.lidar.check(scan, odom_from_scan, now_s):
            return None
        onwards = [self.wheels.pose_at(stamp_s + share * sweep_s) for share in SWEEP_SHARES if sweep_s]
        self.obstacles.add(scan, odom_from_scan, self.lidar.captured_s, onwards)
        moving = self.sent != STILL or corner_speed_mps(self.robot.body, self.wheels.twist) > MOVING_MPS
        clearance_m = self.near_miss.check(self.obstacles, moving and self.latch_known)
        if clearance_m is None or self.latch:
            return None
        return rules.NEAR_MISS(clearance_m, self.robot.safety.latch_m)

    def set_latch(self, latch: Intervention | None, now_s: float) -> None:
        self.latch = latch and latch.model_copy(update={"at_s": now_s})
        self.threat = self.threat[:0]
        self.commands.void(now_s)

    def set_halt(self, halt: Halt | None, now_s: float) -> None:
        self.commands.halting.heed(halt)
        if halt and halt.holds:
            self.commands.void(now_s)

    def decide(
        self, now_s: float, base_error: str = "", arm_stop: Intervention | None = None
    ) -> Intervention | None:
        """Set `sent` to what the motors get now, and return why that is less than was asked for."""
        order, wheels = self.commands.order(now_s), self.wheels
        waiting = None if self.latch_known else rules.STARTING()
        refused = rules.BASE_REFUSES(detail=base_error) if base_error else None
        if arm_stop and arm_stop.rule == ARM_OUT.name and order.twist == STILL:
            arm_stop = None  # an arm at work on a base that nobody drives is no stop
        verdict = gate(
            self.robot,
            order.twist,
            wheels.twist,
            self._surroundings(),
            fault=waiting
            or self.lidar.fault(now_s)
            or wheels.fault(now_s)
            or refused
            or arm_stop
            or order.fault,
            latch=self.latch,
            by_person=order.origin == "person",
            was_blocked=self.blocked,
        )
        elapsed_s = min(now_s - self.decided_s, MAX_RAMP_STEP_S)
        self.sent = ramp(self.robot.base, self.sent, wheels.twist, verdict.twist, elapsed_s)
        self.blocked = verdict.twist == STILL and order.twist != STILL
        self.commanded_by, self.decided_s = order.origin, now_s
        return verdict.intervention

    def stands(self, now_s: float) -> bool:
        if self.sent != STILL or self.wheels.fault(now_s):
            return False
        return corner_speed_mps(self.robot.body, self.wheels.twist) < MOVING_MPS

    def _surroundings(self) -> Surroundings:
        odom_from_base = self.wheels.pose
        obstacles = self.obstacles.seen_from(odom_from_base)
        if self.latch and not len(self.threat) and len(obstacles):
            _, index = nearest(self.robot.body, obstacles)
            self.threat = odom_from_base.apply(obstacles[index : index + 1])
        threat = odom_from_base.inverse().apply(self.threat) if self.latch else self.threat
        return Surroundings(obstacles, self.obstacles.blind_edge, threat)
