"""The interface of a colour camera."""

from ..core.messages.sensors import Frame
from .driver import Driver


class Camera(Driver[Frame]):
    """`read` gives an upright RGB image with its intrinsics, stamped on the device's own clock or with 0."""

    section = "camera"
    reading = Frame
    period_s = 0.2
