"""What the robot's own cameras saw in a run: a few pictures, from its first moment to its last."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...core.files import write_atomically
from ...core.messages import topics
from ...core.messages.perception import Look
from ...core.messages.pictures import Glimpse
from ...core.messages.sensors import Frame
from ...core.runtime.lockstep import LockStep, NodeCrashed
from ...core.vision.jpeg import to_jpeg

PICTURES = 4  # of each camera
MAX_HELD = 16  # frames of each camera, however long the run
SIDE_PX = 640
LAST_LOOK_S = 0.3


@dataclass(frozen=True)
class CameraPicture:
    camera: str
    at_s: float
    path: str

    @property
    def caption(self) -> str:
        return f"{self.camera} at {self.at_s:.1f} s"


class CameraRecord:
    """Until the verdict it only listens, so the outcome is the same without it."""

    def __init__(self, runner: LockStep, folder: Path) -> None:
        self._runner, self._folder = runner, folder
        self._held: dict[str, list[Frame | Glimpse]] = {}
        runner.watch(topics.CAMERAS, lambda frame: self._hold(frame.camera, frame))
        runner.watch(topics.GLIMPSES, lambda glimpse: self._hold(glimpse.camera, glimpse))
        runner.watch(topics.CAMERA, lambda frame: self._hold("camera", frame))

    def save(self) -> list[CameraPicture]:
        """For after the verdict, since the run goes on for a moment."""
        self._look_once_more()
        self._folder.mkdir(parents=True, exist_ok=True)
        pictures = []
        for camera, held in self._held.items():
            stamps_s = np.array([frame.stamp_s for frame in held])
            wanted_s = np.linspace(stamps_s[0], stamps_s[-1], PICTURES)
            for number, index in enumerate(np.unique(np.abs(stamps_s - wanted_s[:, None]).argmin(axis=1)), 1):
                path, bgr = (
                    self._folder / f"{camera}-{number}.jpg",
                    cv2.cvtColor(held[index].rgb, cv2.COLOR_RGB2BGR),
                )
                write_atomically(path, to_jpeg(bgr, SIDE_PX).tobytes(), durable=False)
                pictures.append(CameraPicture(camera, round(held[index].stamp_s, 3), str(path)))
        return sorted(pictures, key=lambda picture: picture.at_s)

    def _look_once_more(self) -> None:
        """An arm's camera idles, so its last frame may be seconds old."""
        runner = self._runner
        if runner.setup.robot.cameras:
            runner.publish(topics.LOOK, Look())
            with suppress(NodeCrashed):
                runner.run(LAST_LOOK_S)

    def _hold(self, camera: str, frame: Frame | Glimpse) -> None:
        """When there are too many, the one goes that leaves the least gap."""
        held = self._held.setdefault(camera, [])
        held.append(frame)
        if len(held) > MAX_HELD:
            del held[min(range(1, MAX_HELD), key=lambda at: held[at + 1].stamp_s - held[at - 1].stamp_s)]
