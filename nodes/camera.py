"""Publishes the camera's frames on the robot's clock."""

from ..core.messages import topics
from ..core.messages.pictures import SnapshotWanted
from ..core.messages.sensors import Frame
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output, on
from ..core.vision.jpeg import snapshot_of
from ..hal.camera import Camera
from ..hal.clock import DeviceClock


class CameraNode(Node):
    camera = Device(Camera)
    frames = Output(topics.CAMERA)
    snapshots = Output(topics.SNAPSHOTS)

    def start(self) -> None:
        self.clock = DeviceClock()
        self.last: Frame | None = None
        self.camera.deliver = self._pass_on

    @on(topics.SNAPSHOT_WANTED)
    def snap(self, wanted: SnapshotWanted) -> None:
        if wanted.camera in (None, self.name):
            last = self.last
            rgb = last.rgb if last and self.now_s - last.stamp_s <= topics.CAMERA.stale_s else None
            self.snapshots.publish(snapshot_of(self.name, rgb, wanted))

    def _pass_on(self, frame: Frame) -> None:
        self.last = self.clock.restamp(frame, self.now_s)
        self.frames.publish(self.last)
