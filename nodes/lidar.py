"""Publishes the lidar's sweeps in the robot's terms: its mount, its self-mask and its clock."""

from ..core.messages import topics
from ..core.messages.sensors import LaserScan
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output
from ..hal.clock import DeviceClock
from ..hal.lidar import Lidar, mounted


class LidarNode(Node):
    lidar = Device(Lidar)
    scans = Output(topics.LIDAR)

    def start(self) -> None:
        self.clock = DeviceClock()
        self.lidar.deliver = self._publish

    def _publish(self, scan: LaserScan) -> None:
        self.scans.publish(mounted(self.clock.restamp(scan, self.now_s), self.robot.lidar))
