"""The interface of an arm's camera, with or without depth."""

from ..core.messages.sensors import Frame
from .driver import Driver


class ArmCamera(Driver[Frame]):
    """`read` gives an RGB image with its intrinsics, stamped on the device's own clock or with 0.

    Depth is aligned to the colour image and in metres, with 0 where there is none.
    """

    section = "cameras"
    reading = Frame
    period_s = 0.1
    on_host_clock = False  # its stamps are capture times on the host's clock, and are taken as they are

    def trigger(self) -> None:
        """A frame is wanted. A camera that streams anyway need do nothing."""
