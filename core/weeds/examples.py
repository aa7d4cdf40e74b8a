"""Labelled photos turned into patches to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .features import describe
from .finder import find_clusters
from .photos import CROP, WEED, Photo
from .settings import FinderSettings

_SCALES = (0.6, 0.8, 1.25)  # younger and older plants, or a camera at another height


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    is_weed: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, some: Sequence["Examples"]) -> "Examples":
        return cls(
            *map(np.concatenate, zip(*((e.features, e.is_weed, e.weights) for e in some), strict=True))
        )

    def drawn(self, count: int, rng: np.random.Generator) -> "Examples":
        """At most `count`, with the total weight of each kind kept. Weeds and crop get equal room."""
        some = []
        for kind in (False, True):
            rows = np.flatnonzero(self.is_weed == kind)
            weights = self.weights[rows]
            if len(rows) > count // 2:
                rows = rng.choice(rows, count // 2, p=weights / weights.sum())
                weights = np.full(len(rows), weights.sum() / len(rows))
            some.append(Examples(self.features[rows], self.is_weed[rows], weights))
        return Examples.joined(some)


def examples_of(photo: Photo, settings: FinderSettings, rng: np.random.Generator) -> Examples:
    """From the photo itself, and from copies at other scales and in other light."""
    views = [(photo.rgb, photo.labels), *(_varied(photo, scale, rng) for scale in _SCALES)]
    return Examples.joined([_labelled(rgb, labels, settings) for rgb, labels in views])


def _varied(photo: Photo, scale: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    size = [max(round(side * scale), 1) for side in photo.labels.shape[::-1]]
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.02, 3))
    curve = (np.linspace(0, 1, 256)[:, None] * gains).clip(0, 1) ** np.exp(rng.normal(0, 0.1))
    rgb = cv2.LUT(cv2.resize(photo.rgb, size), (255 * curve).round().astype(np.uint8)[None])
    return rgb, cv2.resize(photo.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _labelled(rgb: np.ndarray, labels: np.ndarray, settings: FinderSettings) -> Examples:
    """A plant weighs as the root of its area: a seedling is as easily struck as a grown plant."""
    patches = describe(rgb, find_clusters(rgb, settings))
    votes = []
    for kind in (WEED, CROP):
        pixels = labels == kind
        regions = cv2.connectedComponents(cv2.dilate(pixels.view(np.uint8), np.ones((5, 5), np.uint8)))[1]
        at = np.flatnonzero(pixels & (patches.ids >= 0))
        regions = regions.ravel()[at]
        weights = (np.bincount(regions)[regions] + 100) ** -0.5
        votes.append(np.bincount(patches.ids.ravel()[at], weights, len(patches.features)))
    lead = votes[0] - votes[1]
    known = lead != 0
    return Examples(patches.features[known], lead[known] > 0, np.abs(lead[known]).astype(float))
