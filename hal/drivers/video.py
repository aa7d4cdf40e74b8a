"""A video file in place of a camera."""

from pathlib import Path

import cv2

from ...core.errors import DeviceError
from ..capture import CapturedCamera, LensParams
from ..streaming import FileName, Grabbed, Shot


class Video(CapturedCamera):
    class Params(LensParams):
        file: FileName  # relative to the robot's folder
        loop: bool = False

    @property
    def from_file(self) -> bool:
        return True

    def open(self) -> None:
        self._rewind()

    def grab(self) -> Grabbed:
        if not ((capture := self.capture) and capture.grab()):
            if not self.params.loop:
                return "end"
            if not (capture := self._rewind()).grab():
                raise DeviceError(f"{self.params.file} has no frame that can be decoded")
        return Shot(stamp_s=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)

    def _rewind(self) -> cv2.VideoCapture:
        path = (self.folder / Path(self.params.file).expanduser()).absolute()  # so it is never a URL
        if not path.is_file():
            raise DeviceError(f"{path} is not a file; set `file` to a video on this computer")
        self.capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, (cv2.CAP_PROP_N_THREADS, 1))
        if not self.capture.isOpened():
            raise DeviceError(f"{path} can't be read as a video; if it is whole, convert it to MP4")
        return self.capture
