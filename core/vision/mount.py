"""Where a camera sits on the robot."""

import math

import numpy as np

from ..geometry import Pose2
from ..robot import CameraSpec


def upright(pose: Pose2, height_m: float) -> np.ndarray:
    """A pose of the floor's plane, lifted to a height, as a 4×4 transform."""
    cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    return np.array(((cos, -sin, 0, pose.x_m), (sin, cos, 0, pose.y_m), (0, 0, 1, height_m), (0, 0, 0, 1)))


def base_from_optical(camera: CameraSpec) -> np.ndarray:
    """The 4×4 transform of the optical frame: x right, y down, z along the view."""
    cos, sin = math.cos(camera.pitch_rad), math.sin(camera.pitch_rad)
    level_from_optical = np.array(((0, -sin, cos, 0), (-1, 0, 0, 0), (0, -cos, -sin, 0), (0, 0, 0, 1)))
    return upright(camera.pose, camera.height_m) @ level_from_optical
