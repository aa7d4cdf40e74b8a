"""A path, and how far along it the robot has come. Sharp corners cut it into legs."""

import math
from dataclasses import dataclass

import numpy as np

from ..geometry import Pose2
from ..kernels.track import point_at, project
from .polyline import distances_along

SHARP_RAD = 0.9
CORNER_SPAN_M = 0.15  # a corner must be sharp at this scale too, or the steps of a grid path would count
WINDOW_M = 0.4  # progress is sought only this far ahead, so a path that crosses itself is driven in order


@dataclass
class Course:
    points_m: np.ndarray
    along_m: np.ndarray
    stops_m: list[float]  # where each remaining leg ends, the current one last
    done_m: float = 0.0

    @classmethod
    def through(cls, points_m: np.ndarray) -> "Course":
        """From one point or more."""
        along_m = distances_along(points_m)
        distinct = np.diff(along_m, prepend=-1) > 0
        points_m, along_m = points_m[distinct], along_m[distinct]
        if len(points_m) == 1:
            return cls(points_m.repeat(2, axis=0), np.array((0.0, 1e-6)), [1e-6])
        track = points_m @ (1, 1j)
        before, after = (
            np.interp(along_m + span_m, along_m, track) for span_m in (-CORNER_SPAN_M, CORNER_SPAN_M)
        )
        here = track[1:-1]
        sharp = np.abs(np.angle((track[2:] - here) * (here - track[:-2]).conj())) > SHARP_RAD
        sharp &= np.abs(np.angle((after[1:-1] - here) * (here - before[1:-1]).conj())) > SHARP_RAD
        return cls(points_m, along_m, [float(along_m[-1]), *along_m[1:-1][sharp][::-1].tolist()])

    @property
    def left_m(self) -> float:
        return self.stops_m[0] - self.done_m

    @property
    def leg_left_m(self) -> float:
        return self.stops_m[-1] - self.done_m

    @property
    def on_last_leg(self) -> bool:
        return len(self.stops_m) == 1

    def advance(self, pose: Pose2) -> None:
        to_m = min(self.done_m + WINDOW_M, self.stops_m[-1])
        self.done_m = project(self.points_m, self.along_m, pose.x_m, pose.y_m, self.done_m, to_m)

    def begin_next_leg(self) -> None:
        self.done_m = self.stops_m.pop()

    def ahead(self, distance_m: float) -> tuple[float, float]:
        """The point that far on, or else the end of the leg."""
        return point_at(self.points_m, self.along_m, min(self.done_m + distance_m, self.stops_m[-1]))

    def pose_ahead(self, distance_m: float) -> Pose2:
        (x0_m, y0_m), (x1_m, y1_m) = self.ahead(distance_m - 0.1), self.ahead(distance_m + 0.1)
        return Pose2(*self.ahead(distance_m), math.atan2(y1_m - y0_m, x1_m - x0_m))
