"""Publishes the camera's frames on the robot's clock."""

from ..core.messages import topics
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output
from ..hal.camera import Camera
from ..hal.clock import DeviceClock


class CameraNode(Node):
    camera = Device(Camera)
    frames = Output(topics.CAMERA)

    def start(self) -> None:
        self.clock = DeviceClock()
        self.camera.deliver = lambda frame: self.frames.publish(self.clock.restamp(frame, self.now_s))
