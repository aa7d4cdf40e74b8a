"""From a photo to plants, each with a label and a strike point."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..kernels.patches import depths, survey
from ..messages.weeding import MAX_PLANTS, Label, Plant
from .finder import Clusters, find_clusters
from .settings import Aim, FinderSettings
from .stems import as_plants, at_stems

LIKELY_CROP = 0.3  # a plant whose chance of being a weed is lower than this is labelled crop


@dataclass(frozen=True)
class Parts:
    """A classifier's verdict. Every pixel of a cluster that may be crop belongs to one part."""

    ids: np.ndarray  # int32 (H, W): the part, or -1
    boxes: np.ndarray  # (n, 4): left, top, right, bottom
    points: np.ndarray  # (n, 2): u, v
    weed_chances: np.ndarray  # (n,)


class Classifier(Protocol):
    @property
    def threshold(self) -> float:
        """A part is a weed when its chance lies above this."""
        ...

    @property
    def stem_threshold(self) -> float:
        """And above this too when stems are aimed at, which may lie nearer to the crop."""
        ...

    def classify(self, rgb: np.ndarray, clusters: Clusters) -> Parts: ...

    def objection(self, width_px: int, height_px: int, settings: FinderSettings) -> str | None:
        """Why the threshold does not hold for such photos, if it doesn't."""
        ...


@dataclass(frozen=True)
class Detection:
    plants: tuple[Plant, ...]
    ids: np.ndarray  # int32 (H, W): index into plants, or -1
    mask: np.ndarray  # bool (H, W): the vegetation
    withheld: str | None = None  # why no plant of this photo may be a weed; show it to the user


@dataclass(frozen=True)
class WeedDetector:
    settings: FinderSettings
    classifier: Classifier | None = None  # with none, every plant is unsure
    aim: Aim = "leaf"

    def detect(self, rgb: np.ndarray) -> Detection:
        clusters = find_clusters(rgb, self.settings)
        if self.classifier is None:
            parts, threshold, withheld = whole_clusters(clusters), 1.0, None
        else:
            parts = self.classifier.classify(rgb, clusters)
            withheld = self.classifier.objection(rgb.shape[1], rgb.shape[0], self.settings)
            threshold = 1.0 if withheld else self.classifier.threshold
            if self.aim == "stem":
                threshold = max(threshold, self.classifier.stem_threshold)
        if self.aim == "stem":
            parts = aimed_at_stems(parts, clusters)
        if len(parts.boxes) > MAX_PLANTS:
            parts = _merge_surplus(parts)
        return Detection(plants_of(parts, threshold), parts.ids, clusters.mask, withheld)


def aimed_at_stems(parts: Parts, clusters: Clusters) -> Parts:
    parts = as_plants(parts, clusters)
    return at_stems(parts, parts.weed_chances >= LIKELY_CROP)


def whole_clusters(clusters: Clusters, weed_chances: np.ndarray | None = None) -> Parts:
    """One part for each cluster, struck where it is thickest. For classifiers that judge whole plants."""
    count = len(clusters.boxes)
    points = survey(clusters.ids, depths(clusters.ids), count)[:, 1:3]
    chances = np.full(count, 0.5) if weed_chances is None else weed_chances
    return Parts(clusters.ids, clusters.boxes, points, chances)


def plants_of(parts: Parts, threshold: float) -> tuple[Plant, ...]:
    chances = np.nan_to_num(parts.weed_chances, nan=0.5).clip(0, 1).tolist()
    return tuple(
        _plant(box, point, chance, threshold)
        for box, point, chance in zip(parts.boxes.tolist(), parts.points.tolist(), chances, strict=True)
    )


def _plant(box: list[int], point: list[int], chance: float, threshold: float) -> Plant:
    label: Label = "weed" if chance > max(threshold, 0.5) else "crop" if chance < LIKELY_CROP else "unsure"
    confidence = {"weed": chance, "crop": 1 - chance, "unsure": 1 - abs(2 * chance - 1)}[label]
    left, top, right, bottom = box
    return Plant(
        box=(left, top, right, bottom), point=(point[0], point[1]), label=label, confidence=confidence
    )


def _merge_surplus(parts: Parts) -> Parts:
    """What a message has no room for becomes one unsure plant, so the tool still keeps away from it."""
    last = MAX_PLANTS - 1
    box = [*parts.boxes[last:, :2].min(axis=0), *parts.boxes[last:, 2:].max(axis=0)]
    return replace(
        parts,
        ids=np.minimum(parts.ids, last),
        boxes=np.vstack([parts.boxes[:last], box]),
        points=parts.points[:MAX_PLANTS],
        weed_chances=np.append(parts.weed_chances[:last], 0.5),
    )
