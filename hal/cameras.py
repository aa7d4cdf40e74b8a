"""The interface of one of an arm's cameras."""

from .camera import Camera


class ArmCamera(Camera):
    """A class that derives from this serves a base's `camera` too."""

    section = "cameras"
    period_s = 0.1
