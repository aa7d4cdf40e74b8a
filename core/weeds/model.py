"""A trained model: a small network that scores patches, and the conditions for its threshold."""

from dataclasses import dataclass

import numpy as np

from ..kernels.network import forward
from .detector import Parts
from .features import describe
from .finder import Clusters
from .settings import FinderSettings
from .splitting import split

SIZE_TOLERANCE = 1.15  # of a photo's longer side; training varies the scale by more than this


@dataclass(frozen=True, eq=False)
class Network:
    weights: np.ndarray  # float32 (FEATURES, units)
    biases: np.ndarray  # float32 (units,)
    outputs: np.ndarray  # float32 (2, units): the log odds of weed against crop, and of litter against weed

    def parts(self, rgb: np.ndarray, clusters: Clusters) -> Parts:
        """All that happens between clusters and strikes, in use and in cross-validation alike."""
        patches = describe(rgb, clusters)
        return split(patches, *forward(patches.features, self.weights, self.biases, self.outputs).T)


@dataclass(frozen=True, eq=False)
class WeedModel:
    network: Network
    threshold: float  # 1: nothing is a weed
    stem_threshold: float
    finder: FinderSettings
    smallest_px: tuple[int, int]  # the width and height of the smallest photo it learned from
    largest_px: tuple[int, int]
    simulated: bool = False  # it knows only the simulator's plants
    trained_on: tuple[str, ...] = ()  # each photo's digest, so that figures on it are not taken for a test

    def classify(self, rgb: np.ndarray, clusters: Clusters) -> Parts:
        return self.network.parts(rgb, clusters)

    def objection(self, width_px: int, height_px: int, settings: FinderSettings) -> str | None:
        if changed := [name for name, value in settings if value != getattr(self.finder, name)]:
            trained = ", ".join(f"{name}: {getattr(self.finder, name)}" for name in changed)
            return f"no plant is called a weed: the model was trained with {trained}; go back, or train again"
        low, high = max(self.smallest_px), max(self.largest_px)
        if not low / SIZE_TOLERANCE <= max(width_px, height_px) <= high * SIZE_TOLERANCE:
            sizes = " to ".join(dict.fromkeys(f"{w}x{h}" for w, h in (self.smallest_px, self.largest_px)))
            return (
                f"no plant is called a weed: the model was trained on photos of {sizes}, "
                f"not {width_px}x{height_px}; use that size, or train again"
            )
        return None
