"""The interface of a planar lidar."""

import math

import numpy as np

from ..core.messages.sensors import LaserScan
from ..core.robot import LidarSpec
from .driver import Driver


class Lidar(Driver[LaserScan]):
    """`read` gives a sweep as the device sees it, however it is mounted.

    Its `stamp_s` is on the device's own clock, or 0 if there is none.
    """

    section = "lidar"
    reading = LaserScan
    period_s = 0.1


def mounted(scan: LaserScan, mount: LidarSpec) -> LaserScan:
    """A device's sweep as seen from above the robot, without the beams that hit the robot itself."""
    sign = -1.0 if mount.upside_down else 1.0
    first_rad, step_rad, ranges_m = sign * scan.angle_min_rad, sign * scan.angle_step_rad, scan.ranges_m
    for sector in mount.self_mask:
        bearings_rad = mount.pose.yaw_rad + first_rad + step_rad * np.arange(len(ranges_m))
        masked = (bearings_rad - sector.from_rad) % math.tau <= (sector.to_rad - sector.from_rad) % math.tau
        ranges_m = np.where(masked, np.float32("nan"), ranges_m)
        ranges_m.flags.writeable = False
    changes = {"angle_min_rad": first_rad, "angle_step_rad": step_rad, "ranges_m": ranges_m}
    return scan.model_copy(update=changes | {"base_from_lidar": mount.pose})
