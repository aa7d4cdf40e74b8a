"""What the lidar says while a base is calibrated. None of it trusts the robot file's wheels or mount."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.icp import Registration, icp_2d
from ..messages.sensors import LaserScan
from ..nav.deskew import deskewed_points
from .base_fit import Geometry
from .quality import PoorSet

MAX_BLIND_RAD = math.radians(120)
MIN_POINTS = 40  # of a scan
CLEAR_SHARE, LOST_SHARE = 0.6, 0.25  # of points that match
SEARCH_M = 0.5
# The wheels and a scan are not read at the same instant, and the first geometry is rough.
SLACK_M, SLACK_RAD, SLACK_SHARE = 0.06, 0.25, 0.3
MAX_SCALE = 2.5  # by which the file's sizes may be off


def unmounted(scan: LaserScan) -> LaserScan:
    return scan.model_copy(update={"base_from_lidar": ORIGIN})


def room_m(scan: LaserScan, geometry: Geometry | None, body_m: float) -> float:
    """The gap between the nearest thing and the circle of `body_m` that the body turns in.

    With no geometry yet, the lidar may be anywhere in that circle. One stray return does not count.
    """
    points = unmounted(scan).points()
    if len(points) < MIN_POINTS:
        raise PoorSet("the lidar sees too little; take the robot to a room with walls within a few metres")
    centred, unknown_m = (geometry.base_from_lidar.apply(points), 0.0) if geometry else (points, body_m)
    return float(np.partition(np.hypot(*centred.T), 1)[1]) - body_m - unknown_m


def check_view(scans: Sequence[LaserScan]) -> None:
    """Refuse a place in which the robot's motion could not be watched. The scans are of a standstill."""
    bearings_rad = np.sort(np.concatenate([_bearings_rad(scan) for scan in scans]))
    if (blind_rad := np.diff(bearings_rad, append=bearings_rad[0] + math.tau).max()) > MAX_BLIND_RAD:
        raise PoorSet(
            f"the lidar is blind over {math.degrees(blind_rad):.0f}°, so it can't tell that there is room "
            f"all round; at most {math.degrees(MAX_BLIND_RAD):.0f}° may be hidden or give no echo"
        )
    found = icp_2d(cloud(scans[-1:]), cloud(scans[:-1]), None, SEARCH_M)
    if found.inlier_share < CLEAR_SHARE:
        raise PoorSet("too much moves round the robot; keep people and pets away")
    if len(found.degenerate):
        raise PoorSet(
            "this place looks the same after a move, as a bare corridor or a round room does; "
            "choose one with corners or furniture in sight, or set out a few boxes"
        )


def cloud(scans: Sequence[LaserScan]) -> np.ndarray:
    return np.concatenate([unmounted(scan).points() for scan in scans])


@dataclass
class Tracker:
    """Follows the lidar through one leg, by its scans alone."""

    start: np.ndarray  # the cloud at the standstill before it
    at_s: float
    moved: Pose2 = ORIGIN
    rates: tuple[float, ...] = (0.0, 0.0, 0.0)

    def follow(self, scan: LaserScan) -> None:
        """Poses are those of mid-sweep, which a wrong rate does not shift."""
        at_s = scan.stamp_s + scan.sweep_s / 2
        if (elapsed_s := at_s - self.at_s) < 0.04:
            return
        points = deskewed_points(unmounted(scan), self._after(scan.sweep_s))
        points = self._after(scan.sweep_s / 2).inverse().apply(points)
        found = icp_2d(points, self.start, self.moved @ self._after(min(elapsed_s, 0.5)), SEARCH_M)
        if found.inlier_share < LOST_SHARE:
            raise PoorSet("the lidar lost track of the room; keep people away, and don't touch the robot")
        self.rates = tuple(value / elapsed_s for value in self.moved.inverse() @ _pose(found))
        self.moved, self.at_s = _pose(found), at_s

    def finish(self, end: np.ndarray) -> tuple[Pose2, bool]:
        """The whole motion, and whether it is sure. Matching both ways cancels what the voxels add."""
        there = icp_2d(end, self.start, self.moved, SEARCH_M)
        back = icp_2d(self.start, end, _pose(there).inverse(), SEARCH_M)
        gap = _pose(there).inverse() @ _pose(back).inverse()
        clear = all(each.inlier_share >= CLEAR_SHARE and not len(each.degenerate) for each in (there, back))
        return _pose(there) @ Pose2(*(value / 2 for value in gap)), clear

    def _after(self, duration_s: float) -> Pose2:
        return Pose2(*(rate * duration_s for rate in self.rates))


def check_pulse(moved: Pose2, rim_m: float, track_m: float, body_m: float) -> None:
    """With any wiring, wheels that each roll `rim_m` can move the lidar only so far."""
    most_m = MAX_SCALE * rim_m
    too_far = math.hypot(moved.x_m, moved.y_m) > most_m + body_m * abs(moved.yaw_rad) + SLACK_M / 2
    if too_far or abs(moved.yaw_rad) > most_m / (track_m / 2) + SLACK_RAD / 2:
        raise PoorSet(
            "the robot moved much further than its wheels report; check the encoders' counts per turn, "
            "and that wheel_radius_m and track_m are roughly right"
        )


def check_motion(moved: Pose2, expected: Pose2) -> None:
    miss = expected.inverse() @ moved
    off_course = miss.distance_to(ORIGIN) > SLACK_M + SLACK_SHARE * expected.distance_to(ORIGIN)
    if off_course or abs(miss.yaw_rad) > SLACK_RAD + SLACK_SHARE * abs(expected.yaw_rad):
        raise PoorSet(
            "the robot did not move as its wheels report; it slipped, caught on something or was pushed. "
            "Try a hard, level floor, with no cable attached"
        )


def _bearings_rad(scan: LaserScan) -> np.ndarray:
    return (scan.angle_min_rad + scan.angle_step_rad * np.flatnonzero(scan.valid())) % math.tau


def _pose(found: Registration) -> Pose2:
    (cos, _, x_m), (sin, _, y_m), _ = found.transform.tolist()
    return Pose2(x_m, y_m, math.atan2(sin, cos))
