"""A simulated RGB-D camera's lens, noise and holes, and how far it is from where the robot file says."""

import math
from functools import lru_cache
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.kernels.table_render import measure_depth
from ...core.messages.sensors import Intrinsics
from ...core.robot import Robot
from ...core.space import pose_from
from .camera import NOISE_SHIFTS, Pixels

Share = Annotated[float, Field(ge=0, le=1)]
Bend = Annotated[float, Field(ge=-0.3, le=0.3)]


class Sensor(Config):
    width_px: Pixels = 640
    height_px: Pixels = 480
    field_of_view_rad: Annotated[float, Field(ge=0.1, le=1.6)] = 0.98  # from left to right
    aspect: Annotated[float, Field(ge=0.8, le=1.25)] = 1.012  # fy over fx
    distortion: tuple[Bend, Bend, Bend, Bend, Bend] = (0.09, -0.16, 0.001, -0.0008, 0.05)
    noise_levels: Annotated[float, Field(ge=0, le=32)] = 2.5  # standard deviation, of 255
    depth: bool = True
    depth_noise_m: Annotated[float, Field(ge=0, le=0.1)] = 0.003  # standard deviation at 1 m
    depth_step_m: Annotated[float, Field(ge=1e-6, le=0.1)] = 0.001
    min_depth_m: Annotated[float, Field(ge=0, le=10)] = 0.07
    max_depth_m: Annotated[float, Field(gt=0, le=10)] = 3.0
    holes: Share = 0.01
    edge_holes: Share = 0.4
    mount_error_m: Annotated[float, Field(ge=0, le=0.1)] = 0.004
    mount_error_rad: Annotated[float, Field(ge=0, le=0.5)] = 0.009
    mount_seed: Annotated[int, Field(ge=0)] = 0  # with the two names, it picks the errors' directions
    # Over a bed it streams, and these hold too.
    rate_hz: Annotated[float, Field(gt=0, le=50)] = 10.0
    delay_s: Annotated[float, Field(ge=0, le=2)] = 0.06  # from the exposure to the delivery, at the least
    delay_jitter_s: Annotated[float, Field(ge=0, le=2)] = 0.04  # up to this much more
    stamp_error_s: Annotated[float, Field(ge=0, le=0.1)] = 0.0015  # standard deviation

    def intrinsics(self) -> Intrinsics:
        focal_px = self.width_px / 2 / math.tan(self.field_of_view_rad / 2)
        return Intrinsics(
            fx_px=focal_px,
            fy_px=focal_px * self.aspect,
            cx_px=0.506 * self.width_px,
            cy_px=0.492 * self.height_px,
            distortion=self.distortion,
        )

    def record(
        self, sharp: np.ndarray, true_m: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The colour and depth that it makes of a perfect picture."""
        supplies = _supplies(self.width_px, self.height_px, self.noise_levels)
        speckle, noise, luck = (supply[rng.integers(NOISE_SHIFTS) :] for supply in supplies)
        soft = cv2.GaussianBlur(sharp, (3, 3), 0.5)
        rgb = cv2.add(soft, speckle[: soft.size].reshape(soft.shape), dtype=cv2.CV_8U)
        if not self.depth:
            return rgb, None
        errors = (self.depth_noise_m, self.depth_step_m, self.holes, self.edge_holes)
        depth_m = np.empty_like(true_m)
        measure_depth(true_m, noise, luck, np.array((*errors, self.min_depth_m, self.max_depth_m)), depth_m)
        return rgb, depth_m


def true_mount(robot: Robot, camera: str) -> np.ndarray:
    """The real mount_from_optical. It is the same in every run, so a stored calibration stays right."""
    sensor = Sensor.model_validate(robot.cameras[camera].params)
    ways = np.random.default_rng([sensor.mount_seed, *f"{robot.name}/{camera}".encode()]).normal(size=(2, 3))
    shift, turn = ways / np.linalg.norm(ways, axis=1, keepdims=True)
    error = pose_from(shift * sensor.mount_error_m, turn * sensor.mount_error_rad)
    return robot.cameras[camera].mount_from_optical() @ error


@lru_cache(maxsize=4)
def _supplies(width: int, height: int, levels: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Colour noise, depth noise and the luck that decides on holes.

    Drawing them takes longer than rendering, so each frame shifts one supply. Stereo matching works on
    patches, so neighbouring pixels share their depth errors and their holes.
    """
    rng, rows = np.random.default_rng(0), height + NOISE_SHIFTS // width + 2
    speckle = np.rint(rng.standard_normal(rows * width * 3, np.float32) * levels).clip(-127, 127)
    noise = cv2.GaussianBlur(rng.standard_normal((rows, width), np.float32), (0, 0), 1.0)
    luck = rng.random((rows // 2 + 1, width // 2 + 1), np.float32).repeat(2, 0).repeat(2, 1)[:rows, :width]
    return speckle.astype(np.int8), (noise / noise.std()).ravel(), luck.ravel()
