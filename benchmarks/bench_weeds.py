"""The vegetation mask on real photos, and a 1280 x 720 frame to plant boxes and to classified plants."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import dbscan as package
import numpy as np
from harness import OURS, Measure, Race, race, require
from sklearn.cluster import DBSCAN
from weed_peers import boxes_by, opencv_mask
from zenrig.core.weeds.detector import WeedDetector
from zenrig.core.weeds.finder import find_clusters, vegetation
from zenrig.core.weeds.photos import SOIL, Photo
from zenrig.core.weeds.settings import FinderSettings
from zenrig.core.weeds.training import train
from zenrig.tools.weeds.datasets import read_dataset

SIZE, NEAREST = (1280, 720), cv2.INTER_NEAREST_EXACT
IOU_TARGETS = {"carrot": 0.88, "soy": 0.82}
FINDER = FinderSettings()
FASTEST, REFERENCE, COARSE = "OpenCV + dbscan", "OpenCV + scikit-learn", "the first on a 16th of the pixels"


def run(data: Path) -> Iterator[Race | Measure]:
    cv2.setNumThreads(1)
    for name, target in IOU_TARGETS.items():
        photos = list(read_dataset(data / "weeds" / name))
        yield from _overlaps(name, photos, target)
        frames = sorted((cv2.resize(photo.rgb, SIZE) for photo in photos), key=_green_pixels)
        yield from _races(f"Real {name}, the 3 sparsest frames", frames[:3])
        yield from _races(f"Real {name}, the 3 densest frames", frames[-3:])
        yield from _classified(name, photos, frames)


def _green_pixels(rgb: np.ndarray) -> int:
    return int(vegetation(rgb, FINDER).sum())


def _overlaps(name: str, photos: Sequence[Photo], target: float) -> Iterator[Measure]:
    pairs = ((vegetation(photo.rgb, FINDER), photo.labels != SOIL) for photo in photos)
    shared, joint = np.array([((found & true).sum(), (found | true).sum()) for found, true in pairs]).T
    yield Measure(f"Vegetation IoU, {name}: all pixels", shared.sum() / joint.sum(), "", target, True)
    yield Measure("The same: mean of the photos", (shared / joint).mean(), "", target, True)


def _classified(name: str, photos: Sequence[Photo], frames: list[np.ndarray]) -> Iterator[Measure]:
    """How well the model judges has no bearing on the time, so a few photos train it."""
    lessons = [
        Photo(
            one.name, one.name, cv2.resize(one.rgb, SIZE), cv2.resize(one.labels, SIZE, None, 0, 0, NEAREST)
        )
        for one in photos[:: len(photos) // 5]
    ]
    detector = WeedDetector(FINDER, train(lessons, FINDER)[0])
    seconds = [race({OURS: partial(detector.detect, rgb)}, budget_s=0)[OURS] for rgb in frames]
    what = f"The whole frame classified, {name} at 1280×720: the median frame"
    yield Measure(what, 1 / float(np.median(seconds)), "Hz", 30, True)
    yield Measure(f"The same: the slowest of {len(frames)}", 1 / max(seconds), "Hz", 30, True)


def _fastest(points: np.ndarray, eps: float, min_samples: int) -> np.ndarray:
    return package.DBSCAN(points, eps, min_samples)[0]


def _reference(points: np.ndarray, eps: float, min_samples: int) -> np.ndarray:
    return DBSCAN(eps, min_samples=min_samples).fit_predict(points)


def _races(case: str, frames: list[np.ndarray]) -> Iterator[Race]:
    for rgb in frames:
        found = find_clusters(rgb, FINDER)
        require(np.array_equal(found.mask, opencv_mask(rgb, FINDER)), f"{case}: the masks differ")
        require(np.array_equal(found.boxes, boxes_by(_reference, rgb, FINDER)), f"{case}: the boxes differ")
    seconds = race(
        {
            OURS: lambda: [find_clusters(rgb, FINDER).boxes for rgb in frames],
            FASTEST: lambda: [boxes_by(_fastest, rgb, FINDER) for rgb in frames],
            REFERENCE: lambda: [boxes_by(_reference, rgb, FINDER) for rgb in frames],
            COARSE: lambda: [boxes_by(_fastest, rgb, FINDER, step=4) for rgb in frames],
        },
        calls=len(frames),
    )
    case += f", {np.mean([_green_pixels(rgb) for rgb in frames]):,.0f} points"
    agreement, reference_s = "mask and boxes identical to scikit-learn's pipeline", seconds.pop(REFERENCE)
    yield Race("Plant boxes", case, seconds, 3, agreement, aside=(COARSE,))
    yield Race("Plant boxes", "The same", {OURS: seconds[OURS], REFERENCE: reference_s}, 20, "the same")
