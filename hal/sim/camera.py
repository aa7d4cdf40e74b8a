"""The simulated camera. It renders only in a world that has tags."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.messages import topics
from ...core.messages.sensors import Frame
from ...core.messages.simulation import SimState
from ...core.vision.pinhole import from_field_of_view
from ..camera import Camera
from .cadence import Cadence
from .renderer import Renderer

Pixels = Annotated[int, Field(ge=16, le=2048)]

NOISE_SHIFTS = 2**16


class SimCamera(Camera):
    class Params(Config):
        width_px: Pixels = 640
        height_px: Pixels = 480
        field_of_view_rad: Annotated[float, Field(ge=0.1, le=2.6)] = 1.2  # from left to right
        rate_hz: Annotated[float, Field(gt=0, le=50)] = 5.0
        noise_levels: Annotated[float, Field(ge=0, le=64)] = 2.0  # standard deviation, of 255

    sees_truth = True
    unsaved = ("renderer", "noise")

    def start(self) -> None:
        self.connected = True
        if not (self.true_site.landmarks.tags and self.robot.camera):
            return
        width, height = self.params.width_px, self.params.height_px
        self.intrinsics = from_field_of_view(self.params.field_of_view_rad, width, height)
        self.renderer = Renderer(self.true_site, self.robot.camera, self.intrinsics, width, height)
        # Drawing a frame's worth of noise takes longer than rendering it, so one supply is shifted about.
        noise = self.rng.standard_normal(width * height * 3 + NOISE_SHIFTS, np.float32)
        self.noise = np.rint(noise * self.params.noise_levels).clip(-127, 127).astype(np.int8)
        self.cadence = Cadence(self.params.rate_hz)
        self.listen(topics.SIM_STATE).handlers.append(self._expose)

    def _expose(self, state: SimState) -> None:
        if not self.cadence.due(state.stamp_s):
            return
        image = self.renderer.render(state.pose, state.obstacles)
        noise = self.noise[self.rng.integers(NOISE_SHIFTS) :][: image.size].reshape(image.shape)
        rgb = cv2.add(image, noise, dtype=cv2.CV_8U)
        self.deliver(Frame(stamp_s=state.stamp_s, rgb=rgb, intrinsics=self.intrinsics))
