"""Where the robot is, and where it should go."""

from typing import Annotated, Literal

import numpy as np

from ..geometry import NonNegative, Point2, Pose2, Real
from .message import Array, Message, Origin, Record, Text

Waypoints = Annotated[np.ndarray, Array("float64", (None, 2), max_items=400_000)]

BLOCKED = "blocked"  # how the reason begins when following a path fails, and another path might succeed


class PoseEstimate(Message):
    """The base in the map frame. Only a pose that is `tracking` may be driven by."""

    pose: Pose2
    state: Literal["searching", "tracking", "lost"]
    sigma_m: NonNegative
    sigma_rad: NonNegative
    linear_mps: Real = 0.0
    angular_rps: Real = 0.0
    gyro_bias_rps: Real = 0.0
    wheel_scale: Real = 1.0


class Particles(Message):
    """A sample of the filter's hypotheses, for display: x, y and yaw."""

    poses: Annotated[np.ndarray, Array("float32", (None, 3), max_items=3000)]


class Path(Message):
    """The route being driven, in the map frame; empty when there is none."""

    points_m: Waypoints
    trip: Text = ""  # a path that names the running FollowPath's trip replaces its points, without a stop


class Tracks(Message):
    """What moves near the robot, in the map frame: x, y, velocity in x and y, and radius."""

    movers: Annotated[np.ndarray, Array("float32", (None, 5), max_items=5000)]


class SetPose(Record):
    pose: Pose2 | None = None  # None: forget the pose and search the whole map


class GoTo(Record):
    target: Text | Point2 | Pose2  # a room or place, [x, y], or [x, y, yaw]
    origin: Origin = "program"


class FollowPath(Record):
    points_m: Waypoints
    final_yaw_rad: Real | None = None
    trip: Text = ""


class Arrival(Record):
    pose: Pose2  # by the robot's own estimate
    goal_m: Point2
