"""Publishes the frames of one of an arm's cameras: now and then, and whenever a node asks to look."""

import math
from typing import Annotated

from pydantic import Field

from ..core.config import Config
from ..core.messages import topics
from ..core.messages.perception import CameraFrame, Look
from ..core.messages.sensors import Frame
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output, on
from ..hal.cameras import ArmCamera
from ..hal.clock import DeviceClock


class ArmCameraNode(Node):
    """Its name is that of its camera, under `cameras` in the robot file."""

    class Params(Config):
        idle_hz: Annotated[float, Field(ge=0, le=30)] = 0.5  # 0: only when asked

    camera = Device(ArmCamera)
    frames = Output(topics.CAMERAS)

    async def start(self) -> None:
        self.clock, self.asked_s, self.published_s = DeviceClock(), -math.inf, -math.inf
        self.camera.deliver = self._pass_on
        while self.params.idle_hz:
            period_s = 1 / self.params.idle_hz
            await self.sleep(max(self.asked_s + period_s - self.now_s, 0))
            if self.now_s >= self.asked_s + period_s - 1e-6:
                self._ask()

    @on(topics.LOOK)
    def look(self, look: Look) -> None:
        if look.camera in (None, self.name):
            self._ask()

    def _ask(self) -> None:
        self.asked_s = self.now_s
        self.camera.trigger()

    def _pass_on(self, frame: Frame) -> None:
        """Frames go out until one has that was exposed after the last request."""
        stamp_s = self.clock.capture_time_s(frame.stamp_s, self.now_s)
        if self.published_s <= self.asked_s and self.asked_s > -math.inf:
            self.published_s = stamp_s
            self.frames.publish(CameraFrame(**dict(frame) | {"stamp_s": stamp_s, "camera": self.name}))
