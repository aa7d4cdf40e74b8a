"""A weeder's simulated camera over its bed, and labelled photos from it to train on."""

from collections.abc import Iterator

import numpy as np

from ...core.bed import CropBed
from ...core.bed_layout import sow
from ...core.geometry import Pose2
from ...core.robot import Robot
from ...core.weeds.photos import Photo
from .bed_renderer import BedRenderer
from .lens import Lens
from .rgbd import Sensor, true_mount

TRAINING_SEED = 1_000_000  # trials count their seeds from 0, so they never meet these beds
PHOTO_STEP_M = 0.3
ASTRAY_M, ASTRAY_RAD = 0.02, 0.03  # standard deviations of the robot's pose about the row


class BedCamera:
    def __init__(self, robot: Robot, name: str, bed: CropBed) -> None:
        self._robot, self._bed = robot, bed
        self._sensor = sensor = Sensor.model_validate(robot.cameras[name].params)
        base_from_arm = robot.arm.mount.matrix() if robot.arm else np.eye(4)
        self.base_from_optical = base_from_arm @ true_mount(robot, name)
        self._renderer = BedRenderer(bed, Lens.shared(sensor.intrinsics(), sensor.width_px, sensor.height_px))

    def shoot(
        self, pose: Pose2, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """Colour, depth and true labels, with the base at `pose` in the world."""
        bed_from_optical = self._bed.bed_from_base(self._robot, pose) @ self.base_from_optical
        sharp, true_m, labels = self._renderer.render(bed_from_optical)
        return *self._sensor.record(sharp, true_m, rng), labels


def sample_photos(robot: Robot, name: str, bed: CropBed, seed: int) -> Iterator[Photo]:
    """What the camera `name` sees along the bed that `seed` sows. The bed is the photos' group."""
    bed, rng = sow(bed, seed), np.random.default_rng([seed, *b"photos"])
    camera = BedCamera(robot, name, bed)
    behind_m = camera.base_from_optical[0, 3]
    for number, x_m in enumerate(np.arange(PHOTO_STEP_M / 2, bed.length_m, PHOTO_STEP_M).tolist()):
        on_row = Pose2(x_m, float(bed.row_m(x_m)) + rng.normal(0, ASTRAY_M), rng.normal(0, ASTRAY_RAD))
        rgb, _, labels = camera.shoot(bed.head @ on_row @ Pose2(-behind_m, 0.0), rng)
        yield Photo(f"bed{seed}_frame{number:04}.png", f"bed{seed}", rgb, labels)
