"""An arm's simulated camera: RGB-D or a plain webcam, and never quite where the robot file says."""

import math
from functools import lru_cache
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from ...core.calibration.targets import draw_target, tool_from_card
from ...core.config import Config
from ...core.kernels.table_render import measure_depth
from ...core.messages import topics
from ...core.messages.sensors import Frame, Intrinsics
from ...core.messages.simulation import SimArm
from ...core.robot import Robot
from ...core.runtime.ports import Input, on
from ...core.space import pose_from
from ..cameras import ArmCamera
from .camera import NOISE_SHIFTS, Pixels
from .table_renderer import Sheet, TableRenderer

Share = Annotated[float, Field(ge=0, le=1)]
Bend = Annotated[float, Field(ge=-0.3, le=0.3)]

SHEET_ABOVE_M = 0.0002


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

    def intrinsics(self) -> Intrinsics:
        focal_px = self.width_px / 2 / math.tan(self.field_of_view_rad / 2)
        return Intrinsics(
            fx_px=focal_px,
            fy_px=focal_px * self.aspect,
            cx_px=0.506 * self.width_px,
            cy_px=0.492 * self.height_px,
            distortion=self.distortion,
        )


def true_mount(robot: Robot, camera: str) -> np.ndarray:
    """The real mount_from_optical. It is the same in every run, so a stored calibration stays right."""
    sensor = Sensor.model_validate(robot.cameras[camera].params)
    ways = np.random.default_rng([sensor.mount_seed, *f"{robot.name}/{camera}".encode()]).normal(size=(2, 3))
    shift, turn = ways / np.linalg.norm(ways, axis=1, keepdims=True)
    error = pose_from(shift * sensor.mount_error_m, turn * sensor.mount_error_rad)
    return robot.cameras[camera].mount_from_optical() @ error


class SimArmCamera(ArmCamera):
    sees_truth = True
    Params = Sensor

    wanted = Input(topics.TARGET_WANTED)
    asked_s = math.inf

    def start(self) -> None:
        sensor, self.connected = self.params, True
        self.mount_from_optical, self.intrinsics = true_mount(self.robot, self.name), sensor.intrinsics()
        self.renderer = TableRenderer(
            self.arm_model, self.scene.items, self.intrinsics, sensor.width_px, sensor.height_px
        )
        self.supplies = _supplies(sensor.width_px, sensor.height_px, sensor.noise_levels)

    def trigger(self) -> None:
        self.asked_s = self.now_s

    @on(topics.SIM_ARM)
    def expose(self, truth: SimArm) -> None:
        if truth.stamp_s <= self.asked_s:
            return
        if (len(truth.q_rad), len(truth.item_poses)) != (
            len(self.arm_model.spec.home_rad),
            len(self.scene.items),
        ):
            return  # the world was reloaded, and one of us has yet to restart
        self.asked_s, frames = math.inf, self.arm_model.frames(truth.q_rad)
        base_from_mount = frames[-1 if self.robot.cameras[self.name].on == "tool" else 0]
        sharp, true_m = self.renderer.render(
            base_from_mount @ self.mount_from_optical, frames, truth, self._sheet(frames[-1])
        )
        speckle, noise, luck = (supply[self.rng.integers(NOISE_SHIFTS) :] for supply in self.supplies)
        soft = cv2.GaussianBlur(sharp, (3, 3), 0.5)
        rgb = cv2.add(soft, speckle[: soft.size].reshape(soft.shape), dtype=cv2.CV_8U)
        depth_m, sensor = None, self.params
        if sensor.depth:
            errors = (sensor.depth_noise_m, sensor.depth_step_m, sensor.holes, sensor.edge_holes)
            depth_m = np.empty_like(true_m)
            measure_depth(
                true_m, noise, luck, np.array((*errors, sensor.min_depth_m, sensor.max_depth_m)), depth_m
            )
        self.deliver(Frame(stamp_s=truth.stamp_s, rgb=rgb, depth_m=depth_m, intrinsics=self.intrinsics))

    def _sheet(self, base_from_tool: np.ndarray) -> Sheet | None:
        """The printed target, where a person would have put it when asked."""
        wanted = self.wanted.latest
        if not (wanted and wanted.target):
            return None
        if wanted.on == "tool":
            return base_from_tool @ tool_from_card(wanted.target), *draw_target(wanted.target)
        low_m, high_m = (workspace := self.arm_model.spec.safety.workspace).low_m, workspace.high_m
        at_m = (max(low_m[0], 0) / 2 + high_m[0] / 2, (low_m[1] + high_m[1]) / 2)
        pose = pose_from((*at_m, self.arm_model.spec.table_z_m + SHEET_ABOVE_M), (0, 0, -math.pi / 2))
        return pose, *draw_target(wanted.target)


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
