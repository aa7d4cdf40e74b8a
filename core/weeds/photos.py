"""A labelled photo, as training and scoring take it."""

import hashlib
from dataclasses import dataclass

import numpy as np

SOIL, WEED, CROP, UNLABELLED = 0, 1, 2, 255


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    group: str  # photos that may show the same plants, such as the frames of one video
    rgb: np.ndarray  # uint8 (H, W, 3)
    labels: np.ndarray  # uint8 (H, W): SOIL, WEED, CROP or UNLABELLED
    boxes: np.ndarray | None = None  # (n, 4) as `Plant.box`, where the dataset tells single plants apart
    outlined: bool = True  # False: labels fill whole boxes, soil and all

    @property
    def digest(self) -> str:
        """Tells a photo that a model has learned from, whatever its name."""
        return hashlib.sha256(self.rgb.tobytes()).hexdigest()[:12]
