"""An ONNX image classifier that names each plant's species, such as a ResNet-18."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..errors import ConfigError, unknown_name
from ..inputs import read_text
from ..vision.onnx_model import OnnxModel
from .detector import Parts, whole_clusters
from .finder import Clusters
from .settings import FinderSettings

MAX_CROP_CHANCE = 0.01  # of all crop species together
MIN_TOP_CHANCE = 0.8
USUAL_SIDE_PX = 224  # for a model that takes any size
BATCH = 16
MARGIN = 1.15
MAX_NAMES_BYTES = 2**22
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class SpeciesClassifier:
    """A plant is a weed only if it is surely one species, and almost surely no crop."""

    threshold = stem_threshold = 1 - MAX_CROP_CHANCE
    simulated = False

    def __init__(self, path: Path, crop_names: Sequence[str]) -> None:
        self._model = OnnxModel(path)
        self._batch, *sides = self._model.shape
        self._planar = sides[0] == 3
        if not self._planar and sides[2] != 3:
            raise ConfigError(
                f"{path}: its input must be (batch, 3, height, width) or (batch, height, width, 3)"
            )
        self._size_px = [side or USUAL_SIDE_PX for side in (sides[1:] if self._planar else sides[:2])]
        self._levels = self._input_levels()
        self.species = self._model.class_names() or _listed_names(path)
        if not crop_names:
            listing = ", ".join(self.species[:12]) + ", …" * (len(self.species) > 12)
            raise ConfigError(f"{path}: say which species are crop, with --crop or `crop_names`: {listing}")
        folded = [name.casefold() for name in self.species]
        for name in crop_names:
            if name.casefold() not in folded:
                raise ConfigError(f"{path}: {unknown_name('species', name, self.species)}")
        self._is_crop = np.isin(folded, [name.casefold() for name in crop_names])
        self._chances([np.zeros((*self._size_px, 3), np.uint8)])  # a wrong output shows now, not in the field

    def classify(self, rgb: np.ndarray, clusters: Clusters) -> Parts:
        boxes, step = clusters.boxes.tolist(), self._batch or BATCH
        weed_chances = np.empty(len(boxes))
        for first in range(0, len(boxes), step):
            chances = self._chances([self._cut_out(rgb, *box) for box in boxes[first : first + step]])
            ceiling = np.where(chances.max(axis=1) >= MIN_TOP_CHANCE, 1, 0.5)
            weed_chances[first : first + step] = np.minimum(
                1 - chances[:, self._is_crop].sum(axis=1), ceiling
            )
        return whole_clusters(clusters, weed_chances)

    def objection(self, width_px: int, height_px: int, settings: FinderSettings) -> None:
        return None

    def _cut_out(self, rgb: np.ndarray, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """A square of the full-resolution photo, so that leaves keep their shape."""
        side = round(max(right - left, bottom - top) * MARGIN)
        u, v = (left + right - side) // 2, (top + bottom - side) // 2
        inside = rgb[max(v, 0) : v + side, max(u, 0) : u + side]
        above, before = max(-v, 0), max(-u, 0)
        below, after = side - above - inside.shape[0], side - before - inside.shape[1]
        square = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REFLECT)
        way = cv2.INTER_AREA if side > max(self._size_px) else cv2.INTER_LINEAR
        return cv2.resize(square, self._size_px[::-1], interpolation=way)

    def _chances(self, squares: list[np.ndarray]) -> np.ndarray:
        padded = squares + squares[-1:] * ((self._batch or 0) - len(squares))
        images = np.stack([cv2.LUT(square, self._levels) for square in padded])
        scores = self._model.run(images.transpose(0, 3, 1, 2) if self._planar else images)
        if scores.shape[:1] != (len(padded),) or scores[0].size != len(self.species):
            raise ConfigError(
                f"{self._model.path}: with {len(self.species)} species its output should have the shape "
                f"({len(padded)}, {len(self.species)}), not {scores.shape}"
            )
        scores = scores.reshape(len(padded), -1)[: len(squares)]
        with np.errstate(invalid="ignore"):
            if (scores >= 0).all() and (abs(scores.sum(axis=1) - 1) < 0.01).all():
                return scores
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            return odds / odds.sum(axis=1, keepdims=True)

    def _input_levels(self) -> np.ndarray:
        """What the model is given for each byte of each channel."""
        metadata = self._model.metadata
        usual = (0, 1) if metadata.get("author") == "Ultralytics" else IMAGENET
        if self._model.dtype == np.uint8:
            usual = 0, 1 / 255
        try:
            mean, std = (
                np.broadcast_to(np.array(json.loads(metadata[key]) if key in metadata else value, float), 3)
                for key, value in zip(("mean", "std"), usual, strict=True)
            )
            if not (np.isfinite(mean + std).all() and (std > 0).all()):
                raise ValueError
        except (ValueError, TypeError):
            raise ConfigError(f"{self._model.path}: `mean` and `std` must be like [0.5, 0.5, 0.5]") from None
        return ((np.arange(256)[None, :, None] / 255 - mean) / std).astype(np.float32)


def _listed_names(model: Path) -> list[str]:
    for path in (model.with_suffix(".txt"), model.with_name("labels.txt")):
        if path.is_file():
            return [name for line in read_text(path, MAX_NAMES_BYTES).splitlines() if (name := line.strip())]
    raise ConfigError(f"{model}: does not name its species; list them, one on a line, in {model.stem}.txt")
