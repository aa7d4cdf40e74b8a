"""Undoing the robot's motion during a sweep of the lidar."""

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..messages.sensors import LaserScan


def deskewed_points(scan: LaserScan, motion: Pose2) -> np.ndarray:
    """As `scan.points()`, had every beam been measured at the stamp.

    `motion` is where the base was at the last beam, seen from there. It is taken to have been steady.
    """
    if motion == ORIGIN:
        return scan.points()
    shares = np.flatnonzero(scan.hits()) / max(len(scan.ranges_m) - 1, 1)
    turned = scan.points().view(complex)[:, 0] * np.exp(1j * motion.yaw_rad * shares)
    return (turned + complex(motion.x_m, motion.y_m) * shares).view(float).reshape(-1, 2)


def deskewed_beams(scan: LaserScan, motion: Pose2) -> tuple[np.ndarray, np.ndarray]:
    """Each beam's direction and range, with those that hit aimed at their de-skewed points."""
    if motion == ORIGIN:
        return scan.directions(), scan.ranges_m
    directions, ranges_m, hits = scan.directions().copy(), scan.ranges_m.copy(), scan.hits()
    offsets_m = deskewed_points(scan, motion) - scan.base_from_lidar[:2]
    ranges_m[hits] = lengths_m = np.hypot(*offsets_m.T)
    directions[hits] = offsets_m / np.maximum(lengths_m, 1e-9)[:, None]
    return directions, ranges_m
