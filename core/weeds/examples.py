"""Labelled photos turned into patches to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .features import describe
from .finder import find_clusters
from .photos import CROP, SOIL, UNLABELLED, WEED, Photo
from .settings import FinderSettings

KINDS = (SOIL, WEED, CROP)

_SCALES = (0.65, 1.3)  # younger and older plants, or a camera at another height
_MAX_SIDE_PX = 1000  # of the window that a varied copy shows
_TRANSPLANTS = 6
_RIM = np.ones((7, 7), np.uint8)
_CLEAR = np.ones((17, 17), np.uint8)  # nearer than this to a label, vegetation may be that plant's own
_JOIN = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    kinds: np.ndarray  # WEED, CROP, or SOIL for litter: the moss and straw that the mask lets in
    weights: np.ndarray

    @classmethod
    def joined(cls, some: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*((e.features, e.kinds, e.weights) for e in some), strict=True)))

    def drawn(self, count: int, rng: np.random.Generator) -> "Examples":
        """At most `count`, with the total weight of each kind kept. The kinds get equal room."""
        some = []
        for kind in KINDS:
            rows = np.flatnonzero(self.kinds == kind)
            weights = self.weights[rows]
            if len(rows) > count // len(KINDS):
                rows = rng.choice(rows, count // len(KINDS), p=weights / weights.sum())
                weights = np.full(len(rows), weights.sum() / len(rows))
            some.append(Examples(self.features[rows], self.kinds[rows], weights))
        return Examples.joined(some)


def examples_of(photo: Photo, settings: FinderSettings, copies: int, rng: np.random.Generator) -> Examples:
    """From the photo itself, and from copies that show its plants as they might look on another day."""
    labels = photo.labels.copy()
    # Outlines are never exact, and where the rest of a photo counts as weed they leave it the crop's rim.
    labels[(labels == WEED) & (cv2.dilate((labels == CROP).view(np.uint8), _RIM) > 0)] = UNLABELLED
    found = [_labelled(photo.rgb, labels, settings)]
    for copy in range(copies):
        rgb, moved = _reframed(photo.rgb, labels, rng)
        if copy % 2 and photo.outlined:
            _transplant(rgb, moved, rng)
        found.append(_labelled(_relit(rgb, rng), moved, settings))
    return Examples.joined(found)


def _reframed(rgb: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A window at another scale. Its edges cut through plants, as a frame's do."""
    sides = np.minimum(np.ceil(labels.shape * rng.uniform(0.7, 1, 2)), _MAX_SIDE_PX).astype(int)
    top, left = rng.integers(labels.shape - sides + 1)
    window = np.s_[top : top + sides[0], left : left + sides[1]]
    size = np.ceil(sides[::-1] * np.exp(rng.uniform(*np.log(_SCALES)))).astype(int).tolist()
    return cv2.resize(rgb[window], size), cv2.resize(
        labels[window], size, interpolation=cv2.INTER_NEAREST_EXACT
    )


def _transplant(rgb: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
    """Copy weeds to other spots of bare soil, so that some stand against the crop or under its leaves."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats((labels == WEED).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    for region in (
        1 + rng.choice(count - 1, _TRANSPLANTS, p=areas**0.5 / np.sum(areas**0.5)) if count > 1 else ()
    ):
        left, top, width, height = stats[region, :4]
        v, u = rng.integers(np.subtract(labels.shape, (height, width)) + 1)
        source, target = np.s_[top : top + height, left : left + width], np.s_[v : v + height, u : u + width]
        shown = (regions[source] == region) & (labels[target] == SOIL)
        rgb[target][shown], labels[target][shown] = rgb[source][shown], WEED


def _relit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With another exposure, white balance, contrast, saturation and focus."""
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.03, 3))
    curve = (np.linspace(0, 1, 256)[:, None] * gains).clip(0, 1) ** np.exp(rng.normal(0, 0.1))
    saturation, sharpness = np.exp(rng.normal(0, 0.15)), rng.uniform(-0.6, 0.5)
    rgb = cv2.LUT(rgb, (255 * curve).round().astype(np.uint8)[None])
    rgb = cv2.transform(rgb, saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.addWeighted(rgb, 1 + sharpness, cv2.GaussianBlur(rgb, (5, 5), 1), -sharpness, 0)


def _labelled(rgb: np.ndarray, labels: np.ndarray, settings: FinderSettings) -> Examples:
    """A plant's weight grows only slowly with its area: a seedling gets one strike, as a grown plant does."""
    patches = describe(rgb, find_clusters(rgb, settings))
    litter = (patches.ids >= 0) & (cv2.dilate(labels, _CLEAR) == SOIL)
    votes = np.empty((len(KINDS), len(patches.features)))
    for kind, pixels in zip(KINDS, (litter, labels == WEED, labels == CROP), strict=True):
        at = np.flatnonzero(pixels & (patches.ids >= 0))
        regions = cv2.connectedComponents(cv2.dilate(pixels.view(np.uint8), _JOIN))[1].ravel()[at].astype(int)
        weights = ((np.bincount(regions) + 100) ** -0.7)[regions]
        votes[kind] = np.bincount(patches.ids.ravel()[at], weights, len(patches.features))
    lead = 2 * votes.max(axis=0) - votes.sum(axis=0)
    return Examples(patches.features[lead > 0], votes.argmax(axis=0)[lead > 0], lead[lead > 0])
