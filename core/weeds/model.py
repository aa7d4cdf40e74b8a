"""A trained model: a small network that scores patches, and the conditions under which its threshold holds."""

import math
from dataclasses import dataclass

import numpy as np

from ..kernels.network import forward
from ..kernels.patches import BOTTOM, LEFT, RIGHT, TOP, U, V
from .detector import Parts
from .features import describe
from .finder import Clusters
from .settings import FinderSettings
from .splitting import split

SIZE_TOLERANCE = 1.15  # of a photo's diagonal; training varies the scale by more than this
_TEMPERATURE = 2.0  # a network is surer than it has reason to be


@dataclass(frozen=True, eq=False)
class Network:
    weights: np.ndarray  # float32 (FEATURES, units)
    biases: np.ndarray  # float32 (units,)
    outputs: np.ndarray  # float32 (units,)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """The log odds of weed against crop."""
        return forward(features, self.weights, self.biases, self.outputs)


@dataclass(frozen=True, eq=False)
class WeedModel:
    network: Network
    threshold: float  # 1: nothing is a weed
    finder: FinderSettings
    smallest_px: tuple[int, int]  # the width and height of the smallest photo it learned from
    largest_px: tuple[int, int]
    simulated: bool = False  # it knows only the simulator's plants

    def classify(self, rgb: np.ndarray, clusters: Clusters) -> Parts:
        patches = describe(rgb, clusters)
        found = split(patches, self.network.scores(patches.features))
        table = patches.table
        boxes = table[found.targets][:, [LEFT, TOP, RIGHT, BOTTOM]]
        np.minimum.at(boxes[:, :2], found.parts, table[:, [LEFT, TOP]])
        np.maximum.at(boxes[:, 2:], found.parts, table[:, [RIGHT, BOTTOM]])
        ids = np.append(found.parts, -1).astype(np.int32)[patches.ids]
        return Parts(ids, boxes, table[found.targets][:, [U, V]], chance(found.scores))

    def objection(self, width_px: int, height_px: int, settings: FinderSettings) -> str | None:
        if changed := [name for name, value in settings if value != getattr(self.finder, name)]:
            trained = ", ".join(f"{name}: {getattr(self.finder, name)}" for name in changed)
            return f"no plant is called a weed: the model was trained with {trained}; go back, or train again"
        low, high = math.hypot(*self.smallest_px), math.hypot(*self.largest_px)
        if not low / SIZE_TOLERANCE <= math.hypot(width_px, height_px) <= high * SIZE_TOLERANCE:
            sizes = " to ".join(dict.fromkeys(f"{w}x{h}" for w, h in (self.smallest_px, self.largest_px)))
            return (
                f"no plant is called a weed: the model was trained on photos of {sizes}, "
                f"not {width_px}x{height_px}; use that size, or train again"
            )
        return None


def chance(scores: np.ndarray) -> np.ndarray:
    """Below 1 whatever the score, so that a threshold of 1 is never passed."""
    return 1 / (1 + np.exp(-np.clip(scores.astype(float) / _TEMPERATURE, -30, 30)))
