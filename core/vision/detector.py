"""What a detector is: something that names boxes in a colour image."""

from collections.abc import Sequence

import numpy as np

from ..geometry import NonNegative, Real
from ..messages.message import Record
from ..messages.perception import Word
from ..robot import NONE, Robot

MAX_DETECTIONS = 64
MAX_OVERLAP = 0.45  # intersection over union
MAX_NESTED = 0.8  # the share of a box that may lie in another of its label


class Detection(Record):
    label: Word
    box_px: tuple[Real, Real, Real, Real]  # left, top, right, bottom
    confidence: NonNegative = 1.0

    @property
    def area_px(self) -> float:
        left, top, right, bottom = self.box_px
        return (right - left) * (bottom - top)


class Detector:
    """It is made and called off the node's loop, so it may load files and be slow."""

    def detect(self, rgb: np.ndarray, prompt: str) -> list[Detection]:
        raise NotImplementedError


def has_no_detector(robot: Robot) -> bool:
    """Nothing on its table has a name, so a model must read places off a picture."""
    return detector_of(robot) == NONE


def detector_of(robot: Robot) -> str:
    """As the robot file names it."""
    seeing = (s for name, s in robot.nodes.items() if s.enabled and (s.use or name) == "perception")
    return next((str(spec.params.get("detector", "colour")) for spec in seeing), "colour")


def strongest(
    boxes_px: np.ndarray, scores: np.ndarray, labels: Sequence[str], least: float
) -> list[Detection]:
    """Non-maximum suppression. `scores` has a row per box and a column per label.

    It is done across the labels, since one object must get one name.
    """
    best, kinds = scores.max(axis=1), scores.argmax(axis=1)
    usable = np.flatnonzero((best >= least) & (best < 1e6) & (np.abs(boxes_px) < 1e6).all(axis=1))
    order, found = usable[np.argsort(-best[usable], kind="stable")], []
    while len(order) and len(found) < MAX_DETECTIONS:
        first, order = order[0], order[1:]
        box, others = boxes_px[first], boxes_px[order]
        label = labels[int(kinds[first])][:100]
        found.append(Detection(label=label, box_px=tuple(box.tolist()), confidence=float(best[first])))
        shared = (
            (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
        )
        areas = (others[:, 2:] - others[:, :2]).prod(axis=1)
        nested = (kinds[order] == kinds[first]) & (shared > MAX_NESTED * np.minimum(areas, found[-1].area_px))
        order = order[~nested & (shared <= MAX_OVERLAP * (areas + found[-1].area_px - shared))]
    return found


def corners(centred: np.ndarray) -> np.ndarray:
    """From rows of x, y, width, height to left, top, right, bottom."""
    return np.hstack((centred[:, :2] - centred[:, 2:4] / 2, centred[:, :2] + centred[:, 2:4] / 2))
