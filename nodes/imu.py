"""Publishes the inertial sensor's readings on the robot's clock."""

from ..core.messages import topics
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output
from ..hal.clock import DeviceClock
from ..hal.imu import InertialSensor


class ImuNode(Node):
    imu = Device(InertialSensor)
    readings = Output(topics.IMU)

    def start(self) -> None:
        self.clock = DeviceClock()
        self.imu.deliver = lambda reading: self.readings.publish(self.clock.restamp(reading, self.now_s))
