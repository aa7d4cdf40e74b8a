"""A colour camera that OpenCV reads."""

from typing import Annotated

import cv2
from pydantic import Field

from ..core.config import Config
from ..core.messages.sensors import Frame, Intrinsics
from ..core.vision.pinhole import from_field_of_view
from .streaming import StreamingCamera


class LensParams(Config):
    field_of_view_rad: Annotated[float, Field(ge=0.1, le=2.6)] = 1.05  # from left to right
    intrinsics: Intrinsics | None = None  # measured ones, in place of the field of view


class CapturedCamera(StreamingCamera):
    capture: cv2.VideoCapture | None = None

    def develop(self) -> Frame | None:
        decoded, bgr = self.capture.retrieve() if self.capture else (False, None)
        if not decoded or bgr is None:
            return None
        height_px, width_px = bgr.shape[:2]
        lens = self.params.intrinsics or from_field_of_view(
            self.params.field_of_view_rad, width_px, height_px
        )
        return Frame(rgb=cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), intrinsics=lens)

    def close(self) -> None:
        """OpenCV releases the device with its last reference, so never under a read that is still running."""
        self.capture = None
