"""Undoing the robot's motion during a sweep of the lidar."""

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..messages.sensors import LaserScan


def deskewed(points_m: np.ndarray, beams: np.ndarray, scan: LaserScan, motion: Pose2) -> np.ndarray:
    """Points that were each measured with one of the `beams`, in the base frame of the scan's stamp.

    `motion` is where the base was at the last beam, seen from there. It is taken to have been steady.
    """
    if motion == ORIGIN:
        return points_m
    shares = beams / max(len(scan.ranges_m) - 1, 1)
    turned = np.ascontiguousarray(points_m).view(complex)[:, 0] * np.exp(1j * motion.yaw_rad * shares)
    return (turned + complex(motion.x_m, motion.y_m) * shares).view(float).reshape(-1, 2)


def deskewed_points(scan: LaserScan, motion: Pose2) -> np.ndarray:
    """As `scan.points()`, had every beam been measured at the stamp."""
    points_m = scan.points()
    return points_m if motion == ORIGIN else deskewed(points_m, np.flatnonzero(scan.hits()), scan, motion)
