"""The interface of an inertial sensor."""

from ..core.messages.sensors import Imu as ImuReading
from .driver import Driver


class Imu(Driver[ImuReading]):
    """`read` gives rates in the base frame, stamped on the device's own clock or with 0."""

    section = "imu"
    reading = ImuReading
    period_s = 0.02
