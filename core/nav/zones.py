"""Zones as the controller meets them: a fence round each keep-out zone, and speed limits to brake for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..body import Body
from ..geometry import Point2, Pose2
from ..robot import Robot
from ..safety.sweep import Twist, corner_speed_mps, nearest
from ..world import KeepOut, SpeedZone
from .course import Course

POST_SPACING_M = 0.025
FENCE_REACH_M = 2.5  # beyond the body; a manoeuvre stays within that
REFENCE_M = 0.25
CLEAR_M = 0.1  # added to `latch_m`: with this gap the body has left a zone
ELBOW_M = 0.025  # added to `latch_m`: with this gap the body can manoeuvre away
SLACK_M = 0.1  # for errors of the pose and of following, round a speed zone
REACTION_S = 0.2
# The share of a limit that is used, less a fixed amount: wheels slip, and are never just their stated size.
USED_SHARE, HEADROOM_MPS = 0.9, 0.01


class Area:
    """A polygon of the map frame. Its edges may cross, and it may be as thin as a line."""

    def __init__(self, outline: Sequence[Point2]) -> None:
        self.corners = np.array(outline, float) @ (1, 1j)
        self.edges = np.roll(self.corners, -1) - self.corners
        self.lengths_m = np.maximum(np.abs(self.edges), 1e-9)
        self.directions = np.where(self.edges == 0, 1, self.edges / self.lengths_m)
        (self.x0_m, self.y0_m), (self.x1_m, self.y1_m) = np.min(outline, axis=0), np.max(outline, axis=0)

    def may_be_within(self, pose: Pose2, reach_m: float) -> bool:
        x_m, y_m = pose.x_m, pose.y_m
        return max(self.x0_m - x_m, x_m - self.x1_m, self.y0_m - y_m, y_m - self.y1_m) <= reach_m

    def distances_m(self, points_m: np.ndarray) -> np.ndarray:
        """From each point to the area: 0 inside."""
        offsets = (points_m @ (1, 1j))[:, None] - self.corners
        local = offsets * self.directions.conj()
        to_edges_m = np.abs(local - np.clip(local.real, 0, self.lengths_m))
        level = (offsets.imag < 0) != (np.roll(offsets.imag, -1, axis=1) < 0)
        crossings = level & ((local.imag > 0) == (self.edges.imag > 0))
        return np.where(crossings.sum(axis=1) % 2, 0.0, to_edges_m.min(axis=1))

    def posts(self, centre: Point2, reach_m: float, spacing_m: float = POST_SPACING_M) -> np.ndarray:
        """Points along the part of the outline that lies within reach."""
        local = (complex(*centre) - self.corners) * self.directions.conj()
        half_m = np.sqrt(np.maximum(reach_m**2 - local.imag**2, 0))
        from_m, to_m = np.maximum(local.real - half_m, 0), np.minimum(local.real + half_m, self.lengths_m)
        runs = [
            self.corners[edge]
            + self.directions[edge]
            * np.linspace(from_m[edge], to_m[edge], 2 + int((to_m[edge] - from_m[edge]) / spacing_m))
            for edge in np.flatnonzero(from_m < to_m)
        ]
        return np.concatenate((np.empty(0, complex), *runs)).view(float).reshape(-1, 2)

    def is_within(self, body: Body, pose: Pose2, gap_m: float) -> bool:
        """Whether any of the body is in the area, or nearer to it than `gap_m`."""
        reach_m = body.turning_radius_m + gap_m
        if not self.may_be_within(pose, reach_m):
            return False
        if self.distances_m(np.array([pose[:2]]))[0] == 0:
            return True
        return nearest(body, pose.inverse().apply(self.posts(pose[:2], reach_m)))[0] < gap_m


@dataclass
class Fence:
    """The outlines of keep-out zones, as obstacles. One that the body starts in is open until it has left."""

    robot: Robot
    closed: list[Area]
    leaving: list[Area]
    start: Pose2
    built_at: Pose2 | None = None
    posts_m: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @classmethod
    def round(cls, zones: Sequence[KeepOut], robot: Robot, start: Pose2) -> "Fence":
        areas = [Area(zone.outline) for zone in zones]
        leaving = [area for area in areas if area.is_within(robot.body, start, robot.safety.latch_m)]
        return cls(robot, [area for area in areas if area not in leaving], leaving, start)

    def seen_from(self, pose: Pose2) -> np.ndarray:
        """The fence near a pose, in the base frame."""
        body = self.robot.body
        for area in self.leaving[:]:
            if not area.is_within(body, pose, self.robot.safety.latch_m + CLEAR_M):
                self.leaving.remove(area)
                self.closed.append(area)
                self.built_at = None
        if self.built_at is None or pose.distance_to(self.built_at) > REFENCE_M:
            reach_m = body.turning_radius_m + max(FENCE_REACH_M, braking_m(self.robot) + REFENCE_M)
            near = [
                area.posts(pose[:2], reach_m) for area in self.closed if area.may_be_within(pose, reach_m)
            ]
            near += [self._set_back(area, reach_m) for area in self.leaving]
            self.built_at, self.posts_m = pose, np.vstack((self.posts_m[:0], *near))
        return pose.inverse().apply(self.posts_m)

    def _set_back(self, area: Area, reach_m: float) -> np.ndarray:
        """A fence right beside the body would allow no motion, and none would let a corner swing in."""
        body, wanted_m = self.robot.body, self.robot.safety.latch_m + ELBOW_M
        posts = self.start.inverse().apply(area.posts(self.start[:2], reach_m))
        if not len(posts) or area.is_within(body, self.start, 1e-3):
            return posts[:0]
        gap_m, index = nearest(body, posts)
        nudged = posts[index] + 1e-4 * np.eye(2)
        away = (_gaps_m(body, nudged) - gap_m) / 1e-4  # the gap's gradient
        posts += away * (wanted_m - gap_m)
        gaps_m = _gaps_m(body, posts)
        return self.start.apply(posts[gaps_m > wanted_m - ELBOW_M / 2])

    def is_breached(self, pose: Pose2) -> bool:
        return any(area.is_within(self.robot.body, pose, 0.0) for area in self.closed)


def _gaps_m(body: Body, points: np.ndarray) -> np.ndarray:
    return np.array([nearest(body, point[None])[0] for point in points])


class SpeedLimits:
    def __init__(self, zones: Sequence[SpeedZone], robot: Robot) -> None:
        self.robot = robot
        self.zones = [(Area(zone.outline), USED_SHARE * zone.max_speed_mps - HEADROOM_MPS) for zone in zones]
        count = min(math.ceil(braking_m(robot) / SLACK_M), 100)
        self.ahead_m = np.linspace(0, braking_m(robot), count + 1)

    def at(self, pose: Pose2) -> float:
        """The lowest limit where the robot's centre is."""
        here = np.array([pose[:2]])
        near = (zone for zone in self.zones if zone[0].may_be_within(pose, 0.0))
        return min((limit_mps for area, limit_mps in near if not area.distances_m(here)[0]), default=math.inf)

    def share(self, pose: Pose2, twist: Twist, course: Course) -> float:
        """How much of a command keeps every point of the body to the limits, here and where it is heading.

        It looks along both the command's arc and the path, since pursuit drives between the two.
        """
        radius_m = self.robot.body.turning_radius_m + SLACK_M + self.ahead_m[1] / 2
        near = [zone for zone in self.zones if zone[0].may_be_within(pose, self.ahead_m[-1] + radius_m)]
        speed_mps = corner_speed_mps(self.robot.body, twist)
        if not (near and speed_mps):
            return 1.0
        times_s = self.ahead_m / max(abs(twist.linear_mps), 1e-9) * (twist.linear_mps != 0)
        half_rad = twist.angular_rps * times_s / 2
        chords = twist.linear_mps * times_s * np.sinc(half_rad / math.pi) * np.exp(1j * half_rad)
        on_path = [course.ahead(at_m) for at_m in self.ahead_m.tolist()]
        points_m = np.vstack((pose.apply(chords.view(float).reshape(-1, 2)), on_path))
        allowed_mps = speed_mps
        for area, limit_mps in near:
            touching = (area.distances_m(points_m) < radius_m).reshape(2, -1).any(axis=0)
            if touching.any():
                before_m = float(self.ahead_m[max(touching.argmax() - 1, 0)])
                allowed_mps = min(allowed_mps, approach_mps(self.robot, before_m, limit_mps))
        return allowed_mps / speed_mps


def approach_mps(robot: Robot, distance_m: float, then_mps: float) -> float:
    """The fastest speed from which the base is down to `then_mps` within a distance."""
    lag_mps = _braking_mps2(robot) * REACTION_S
    return max(
        then_mps, math.sqrt(lag_mps**2 + then_mps**2 + 2 * _braking_mps2(robot) * distance_m) - lag_mps
    )


def _braking_mps2(robot: Robot) -> float:
    return min(robot.base.accel_mps2, robot.base.brake_mps2 / 2)


def braking_m(robot: Robot) -> float:
    top_mps = robot.base.max_speed_mps
    return min(top_mps * REACTION_S + top_mps**2 / (2 * _braking_mps2(robot)) + SLACK_M, 50.0)
