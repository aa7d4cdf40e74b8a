"""Labelling the plants of one frame, and adding it to a dataset that `zenrig weeds train` reads."""

from pathlib import Path

import cv2
import numpy as np

from ...core.errors import ConfigError
from ...core.files import write_atomically
from ...core.runtime.home import home
from ...core.weeds.finder import find_clusters
from ...core.weeds.photos import CROP, SOIL, UNLABELLED, WEED
from ...core.weeds.settings import FinderSettings
from .source import Running

CLICK_REACH = 0.015  # of the frame's longer side, since a seedling is smaller than a finger

Share = tuple[float, float]  # a spot, as shares of the frame's width and height


def dataset_of(running: Running) -> tuple[Path, str, bool]:
    """The folder for this robot's labels, the name of this run, and whether its plants are simulated."""
    robot, scratch = running.setup.robot, running.folder.scratch
    simulated = bool(robot.weeding and robot.cameras[robot.weeding.camera].driver == "sim")
    name = f"{robot.name}-simulated" if simulated else robot.name
    return home() / "datasets" / name, f"run-{scratch.name.removeprefix('zenrig-')}", simulated


class Labelling:
    """Vegetation that has no label yet is neither soil, crop nor weed."""

    def __init__(self, rgb: np.ndarray, stamp_s: float, finder: FinderSettings) -> None:
        self.rgb, self.stamp_s, self.clusters = rgb, stamp_s, find_clusters(rgb, finder)
        self.labels = np.where(self.clusters.mask, UNLABELLED, SOIL).astype(np.uint8)

    @property
    def is_empty(self) -> bool:
        return not ((self.labels == CROP) | (self.labels == WEED)).any()

    def mark(self, begin: Share, end: Share, label: int) -> None:
        """A click marks the nearest cluster. A drag marks the vegetation in its box."""
        size = np.array(self.labels.shape[::-1])
        corners = (np.array((begin, end)) * size).clip(0, size - 1).astype(int)
        reach_px = round(CLICK_REACH * size.max())
        is_click = np.ptp(corners, axis=0).max() <= reach_px / 2
        low, high = (corners[0] - reach_px, corners[0] + reach_px) if is_click else np.sort(corners, axis=0)
        low = np.maximum(low, 0)
        window = np.s_[low[1] : high[1] + 1, low[0] : high[0] + 1]
        if not is_click:
            self.labels[window][self.clusters.mask[window]] = label
        elif len(near := np.argwhere(self.clusters.ids[window] >= 0) + low[::-1]):
            row, column = near[np.square(near - corners[0, ::-1]).sum(axis=1).argmin()]
            self.labels[self.clusters.ids == self.clusters.ids[row, column]] = label

    def save(self, dataset: Path, run: str, simulated: bool = False) -> None:
        """Frames that are named after one run are one group in cross-validation.

        The labels go first, since a photo without them would make the dataset unreadable.
        """
        name = f"{run}_frame_{abs(round(self.stamp_s * 1000))}.png"
        for folder, image in (("labels", self.labels), ("images", self.rgb[..., ::-1])):
            try:
                (dataset / folder).mkdir(parents=True, exist_ok=True)
                if simulated:  # so that a model which learns from it is refused on a real camera
                    (dataset / "SIMULATED").touch()
                write_atomically(dataset / folder / name, cv2.imencode(".png", image)[1].tobytes())
            except OSError as error:
                raise ConfigError(f"{dataset / folder}: not saved: {error.strerror}") from None
