"""The interface of a camera, with or without depth."""

from ..core.messages.sensors import Frame
from .driver import Driver


class Camera(Driver[Frame]):
    """`read` gives an upright RGB image with its intrinsics, stamped on the device's own clock or with 0.

    Depth is aligned to the colour image and in metres, with 0 where there is none.
    """

    section = "camera"
    reading = Frame
    period_s = 0.2
    on_host_clock = False  # its stamps are capture times on the host's clock, and are taken as they are

    def trigger(self) -> None:
        """A frame is wanted. A camera that streams anyway need do nothing."""

    def wants(self, stamp_s: float) -> bool:
        """Whether a frame that was exposed then would be used. The node sets this, as it does `deliver`."""
        return True


def next_due_s(due_s: float, stamp_s: float, rate_hz: float) -> float:
    """When a stream's next frame is due. Half a period of slack keeps the rate when exposures jitter."""
    period_s = 1 / rate_hz
    return max(due_s + period_s, stamp_s + period_s / 2)
