"""Any UVC webcam."""

import errno
import os
import stat
import sys
from pathlib import Path
from typing import Annotated

import cv2
from pydantic import Field, field_validator

from ...core.errors import DeviceError
from ..capture import CapturedCamera, LensParams
from ..examination import Check
from ..streaming import FileName, Grabbed, Pixels, Rate, Shot

BY_ID = Path("/dev/v4l/by-id")
LINUX = sys.platform == "linux"
BUFFERS = 2  # with one, the camera has nowhere to write while a frame is held, and its rate halves
MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class Webcam(CapturedCamera):
    class Params(LensParams):
        device: Annotated[int, Field(ge=0, le=255)] | FileName = 0  # /dev/v4l/by-id/... survives replugging
        width_px: Pixels = 640
        height_px: Pixels = 480
        rate_hz: Rate = 30
        mjpg: bool = True  # uncompressed, two cameras don't fit one USB 2 bus

        @field_validator("device")
        @classmethod
        def _is_local(cls, device: int | str) -> int | str:
            if isinstance(device, str) and not device.startswith("/"):
                raise ValueError("a webcam is a number or a path such as /dev/video0, never a URL")
            return device

    def open(self) -> None:
        params, device = self.params, self.params.device
        if LINUX:
            device = f"/dev/video{device}" if isinstance(device, int) else device
            _check_access(device)
        capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if LINUX else cv2.CAP_AVFOUNDATION)
        self.source = device
        if not capture.isOpened():
            raise DeviceError(self._refusal())
        if params.mjpg:  # before the size, since the sizes on offer depend on the format
            capture.set(cv2.CAP_PROP_FOURCC, MJPG)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, params.width_px)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, params.height_px)
        capture.set(cv2.CAP_PROP_FPS, params.rate_hz)
        capture.set(cv2.CAP_PROP_BUFFERSIZE, BUFFERS)
        if not capture.grab():
            raise DeviceError(self._refusal())
        self.size_px = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        if params.intrinsics and self.size_px != (params.width_px, params.height_px):
            raise DeviceError(f"{self._size_finding()}, for which its `intrinsics` don't hold; set that size")
        self.rate_hz = max(capture.get(cv2.CAP_PROP_FPS), 0) or params.rate_hz
        self.compressed, self.capture = capture.get(cv2.CAP_PROP_FOURCC) == MJPG, capture

    def grab(self) -> Grabbed:
        """Every frame is taken as it comes, so none waits in a buffer. One that did is told by its stamp."""
        if not ((capture := self.capture) and capture.grab()):
            raise DeviceError(f"{self.source} was disconnected or has stopped; check its cable")
        # The kernel stamps a frame as its first packet comes. It is handed over about one period later.
        stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if LINUX else 0.0
        return Shot(stamp_s=max(stamp_s, 0.0), age_s=1 / self.rate_hz)

    def examine(self) -> list[Check]:
        params = self.params
        granted = self.size_px == (params.width_px, params.height_px)
        slow = self.rate_hz < 0.9 * params.rate_hz
        lens = (
            "measured" if params.intrinsics else f"from a field of view of {params.field_of_view_rad:g} rad"
        )
        return [
            Check("size", self._size_finding(), "" if granted else "set `width_px` and `height_px` to that"),
            Check(
                "format",
                f"{'MJPG' if self.compressed else 'uncompressed'} at {self.rate_hz:g} Hz",
                "lower `rate_hz` or the size" if slow else "",
            ),
            Check("lens", lens),
        ]

    def _size_finding(self) -> str:
        return "the camera gives {}x{}".format(*self.size_px)

    def _refusal(self) -> str:
        if not LINUX:
            return (
                f"camera {self.source} can't be opened; plug it in, and allow this terminal to use the camera"
            )
        return (
            f"{self.source} gives no video: another program has it (`fuser -v {self.source}` names it), "
            "or it is a camera's metadata node (use the one that ends in index0)"
        )


def _check_access(device: str) -> None:
    """OpenCV only says that it failed."""
    try:
        if not stat.S_ISCHR(Path(device).stat().st_mode):
            raise DeviceError(f"{device} is not a camera; a file needs `driver: video`")
        os.close(os.open(device, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY))
    except FileNotFoundError:
        others = ", ".join(sorted(map(str, BY_ID.glob("*index0"))))
        advice = f", or set `device` to one of {others}" if others else ""
        raise DeviceError(f"{device} is not there; plug the camera in{advice}") from None
    except PermissionError:
        raise DeviceError(
            f"no permission for {device}; run `sudo usermod -aG video $USER`, and log in again"
        ) from None
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise DeviceError(f"can't open {device}: {error.strerror}") from None
