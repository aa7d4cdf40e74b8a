"""Whether the lidar can be trusted: alive, on time, valid and not frozen."""

import math
from dataclasses import dataclass

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..messages.motion import Intervention
from ..messages.sensors import LaserScan
from ..messages.topics import LIDAR
from . import rules

FROZEN_S = 0.25  # a driver may send a frame twice
MOVED_M = 0.02
MOVED_RAD = 0.03


@dataclass
class LidarHealth:
    received_s: float = -math.inf
    captured_s: float = -math.inf
    frame: bytes = b""
    frame_since_s: float = 0.0
    odom_from_frame: Pose2 = ORIGIN  # where this frame was first seen
    defect: Intervention | None = None

    def check(self, scan: LaserScan, odom_from_scan: Pose2, now_s: float) -> bool:
        """Take note of a scan. True: it shows the present surroundings."""
        self.received_s, self.captured_s = now_s, min(scan.stamp_s or now_s, now_s)
        frame = scan.ranges_m.tobytes()
        if now_s - self.captured_s > LIDAR.stale_s:
            return False
        if not scan.valid().any():
            self.defect = rules.LIDAR_INVALID(0, 1)
            return False
        # Open ground looks the same from everywhere.
        if frame != self.frame or not scan.hits().any():
            self.frame, self.frame_since_s, self.odom_from_frame = frame, now_s, odom_from_scan
        elif (self.defect and self.defect.rule == rules.LIDAR_FROZEN.name) or self._moved(odom_from_scan):
            if now_s - self.frame_since_s >= FROZEN_S:
                self.defect = rules.LIDAR_FROZEN(now_s - self.frame_since_s, FROZEN_S)
            return False
        self.defect = None
        return True

    def fault(self, now_s: float) -> Intervention | None:
        if self.received_s == -math.inf:
            return rules.LIDAR_MISSING()
        if (age_s := now_s - self.captured_s) > LIDAR.stale_s:
            late = self.received_s - self.captured_s > LIDAR.stale_s / 2
            return rules.LIDAR_STALE(age_s, LIDAR.stale_s, "scans arrive late" if late else "fell silent")
        return self.defect

    def _moved(self, odom_from_scan: Pose2) -> bool:
        turn_rad = wrap_angle(odom_from_scan.yaw_rad - self.odom_from_frame.yaw_rad)
        return odom_from_scan.distance_to(self.odom_from_frame) > MOVED_M or abs(turn_rad) > MOVED_RAD
