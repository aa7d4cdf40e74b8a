"""The interface of an inertial sensor."""

from ..core.messages.sensors import Imu
from .driver import Driver


class InertialSensor(Driver[Imu]):
    """`read` gives rates in the base frame, stamped on the device's own clock or with 0."""

    section = "imu"
    reading = Imu
    period_s = 0.02
