"""A base's geometry from legs of a drive, each measured by the wheels and by the lidar.

A leg's turn is linear in the wheels' travel. With points as complex numbers, so is the lidar's step in two
unknowns, once the turn is known: step = (track · chord + (e^(i·turn) − 1) · place) · e^(−i·yaw).
So two linear least squares give everything, and need no first guess.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import Pose2, arc
from .quality import PoorSet, rms

MISS_M, MISS_SHARE = 0.012, 0.025  # a leg may miss by this, and by this share of the wheels' travel
MAX_DROPPED = 0.25
MAX_SPREAD, MAX_SPREAD_RAD = 0.008, math.radians(0.6)  # standard errors
MAX_MISMATCH = 0.05  # between the two wheels' sizes


class Leg(NamedTuple):
    """From one standstill to the next. The wheels' travel is what the robot file makes of it."""

    left_m: float
    right_m: float
    moved: Pose2  # the lidar at the end, seen from the lidar at the start
    clear: bool = True  # whether the scans matched well
    gyro_rad: float | None = None
    felt_m: tuple[float, float] | None = None  # forward and leftward, by the accelerometer


class Geometry(NamedTuple):
    """One of four that fit alike: it takes the wheels' sides and the lidar's way up as they are given."""

    left_gain: float  # true travel for each metre of the file's; negative: the wheel is reversed
    right_gain: float
    track_m: float
    base_from_lidar: Pose2

    @property
    def scale(self) -> float:
        return (abs(self.left_gain) + abs(self.right_gain)) / 2

    def evened(self) -> "Geometry":
        """With wheels of one size. Only a long straight leg can show that they differ."""
        left, right = (math.copysign(self.scale, gain) for gain in (self.left_gain, self.right_gain))
        return self._replace(left_gain=left, right_gain=right)

    def travel(self, left_m: float, right_m: float) -> tuple[float, float]:
        """The base's distance and turn."""
        left_m, right_m = self.left_gain * left_m, self.right_gain * right_m
        return (left_m + right_m) / 2, (right_m - left_m) / self.track_m

    def wheels(self, distance_m: float, turn_rad: float) -> tuple[float, float]:
        """The inverse of `travel`."""
        swing_m = turn_rad * self.track_m / 2
        return (distance_m - swing_m) / self.left_gain, (distance_m + swing_m) / self.right_gain

    def lidar_motion(self, left_m: float, right_m: float) -> Pose2:
        return self.base_from_lidar.inverse() @ arc(*self.travel(left_m, right_m)) @ self.base_from_lidar


class Fit(NamedTuple):
    geometry: Geometry
    legs: tuple[Leg, ...]  # those that were used
    dropped: int
    miss_m: float  # RMS, of each leg against a fit that left it out
    spread: float  # the greater standard error of radius and track, as a share
    spread_rad: float  # that of the lidar's yaw


def solve(legs: Sequence[Leg]) -> Geometry:
    """Plain least squares."""
    wheels_m = np.array([(leg.left_m, leg.right_m) for leg in legs]).reshape(-1, 2)
    x_m, y_m, turns_rad = np.array([leg.moved for leg in legs]).reshape(-1, 3).T
    per_m = np.linalg.lstsq(wheels_m, turns_rad)[0]
    if not 0.5 * abs(per_m[1]) < abs(per_m[0]) < 2 * abs(per_m[1]):
        raise PoorSet(
            "the two wheels don't turn the robot alike; check that both grip the floor, and that each "
            "motor and its encoder are wired to the same channel"
        )
    chords = wheels_m @ (per_m * (-0.5, 0.5)) * np.sinc(turns_rad / math.tau) * np.exp(0.5j * turns_rad)
    terms = np.column_stack((chords, np.exp(1j * turns_rad) - 1))
    track, place = np.linalg.lstsq(terms, x_m + 1j * y_m)[0].tolist()
    track_m, yaw_rad = abs(track), -cmath.phase(track)
    if not 0.02 < track_m < 3:
        raise PoorSet("the wheels turn, but the lidar does not move with them; is the robot on the floor?")
    place *= cmath.rect(1, yaw_rad)
    left, right = (per_m * track_m).tolist()
    return Geometry(-left, right, track_m, Pose2(place.real, place.imag, yaw_rad))


def fit(legs: Sequence[Leg]) -> Fit:
    """Drop the legs that the others contradict, and judge the rest by fits that leave each out."""
    kept, fewest = [leg for leg in legs if leg.clear], max(8, (1 - MAX_DROPPED) * len(legs))
    if len(kept) < fewest:
        raise PoorSet(
            f"the scans matched well on only {len(kept)} of {len(legs)} legs; keep people and pets away, "
            "and choose a place with corners or furniture in sight"
        )
    while True:
        others = [solve(kept[:index] + kept[index + 1 :]) for index in range(len(kept))]
        misses_m = [_miss_m(other, leg) for other, leg in zip(others, kept, strict=True)]
        excess = np.divide(misses_m, [MISS_M + MISS_SHARE * abs(leg.left_m) for leg in kept])
        if excess.max() <= 1:
            break
        del kept[int(excess.argmax())]
        if len(kept) < fewest:
            raise _slipping(f"over {MAX_DROPPED:.0%} of the legs contradict the others")
    geometry = solve(kept)
    changes = [
        (each.scale / geometry.scale, each.track_m / geometry.track_m, _yaw_between(each, geometry))
        for each in others
    ]
    of_radius, of_track, spread_rad = (np.std(changes, axis=0) * math.sqrt(len(kept) - 1)).tolist()
    spread = max(of_radius, of_track)
    if spread > MAX_SPREAD or spread_rad > MAX_SPREAD_RAD:
        raise _slipping(f"the result is uncertain by {spread:.1%} and {math.degrees(spread_rad):.1f}°")
    if (mismatch := abs(abs(geometry.left_gain) - abs(geometry.right_gain)) / geometry.scale) > MAX_MISMATCH:
        raise _slipping(f"one wheel covers {mismatch:.0%} less ground than the other")
    return Fit(geometry, tuple(kept), len(legs) - len(kept), rms(misses_m), spread, spread_rad)


def _miss_m(geometry: Geometry, leg: Leg) -> float:
    """A turn counts as the way that it takes a wheel."""
    miss = geometry.lidar_motion(leg.left_m, leg.right_m).inverse() @ leg.moved
    return math.hypot(miss.x_m, miss.y_m, miss.yaw_rad * geometry.track_m / 2)


def _yaw_between(one: Geometry, other: Geometry) -> float:
    return (other.base_from_lidar.inverse() @ one.base_from_lidar).yaw_rad


def _slipping(finding: str) -> PoorSet:
    return PoorSet(
        f"{finding}; the wheels may slip. Try a hard, level floor, and check that the wheels and the lidar "
        "are screwed tight"
    )
