"""Publishes the camera's frames on the robot's clock."""

import math
from typing import Annotated

from pydantic import Field

from ..core.config import Config
from ..core.messages import topics
from ..core.messages.pictures import SnapshotWanted
from ..core.messages.sensors import Frame
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output, on
from ..core.vision.jpeg import snapshot_of
from ..hal.camera import Camera, next_due_s
from ..hal.clock import DeviceClock


class CameraNode(Node):
    class Params(Config):
        stream_hz: Annotated[float, Field(ge=1.5, le=120)] = 5.0  # how many of a real camera's frames go out

    camera = Device(Camera)
    frames = Output(topics.CAMERA)
    snapshots = Output(topics.SNAPSHOTS)

    def start(self) -> None:
        self.clock = DeviceClock()
        self.last: Frame | None = None
        self.due_s = -math.inf
        self.camera.deliver, self.camera.wants = self._pass_on, lambda stamp_s: stamp_s >= self.due_s

    @on(topics.SNAPSHOT_WANTED)
    def snap(self, wanted: SnapshotWanted) -> None:
        if wanted.camera in (None, self.name):
            last = self.last
            rgb = last.rgb if last and self.now_s - last.stamp_s <= topics.CAMERA.stale_s else None
            self.snapshots.publish(snapshot_of(self.name, rgb, wanted))

    def _pass_on(self, frame: Frame) -> None:
        self.last = frame if self.camera.on_host_clock else self.clock.restamp(frame, self.now_s)
        self.due_s = next_due_s(self.due_s, self.last.stamp_s, self.params.stream_hz)
        self.frames.publish(self.last)
