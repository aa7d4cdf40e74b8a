"""Moving a weed's strike point from a leaf to its stem, and telling touching weeds apart by their stems.

Seen from a stem, the plant reaches far along each leaf and not far between two, and about as far one way
as the other. So a stem is where the reach rises and falls most in one turn, less its lopsidedness.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..kernels.crowns import RAYS, reaches
from .finder import Clusters

if TYPE_CHECKING:
    from .detector import Parts

MAX_AREA_PX = 4000  # a larger part is shrunk to this, which bounds the work
MAX_CLUSTER_PX = 8000  # a larger cluster is more than a few seedlings, and keeps its parts
MAX_PARTS = 64  # in one photo: the largest
REACH_POWER = 0.4  # so that a short leaf counts nearly as much as a long one
LOPSIDED = 0.4
BLUR_PX = 1.5
# A further stem lies this far from the others, scores this share of the best, and explains this much more.
APART_PX, SCORE_SHARE, NEW_PX, NEW_SHARE = 11, 0.25, 25, 0.03

_TURN = np.arange(RAYS) * math.tau / RAYS
_WAYS = np.column_stack((np.sin(_TURN), np.cos(_TURN))).astype(np.float32)


def as_plants(parts: "Parts", clusters: Clusters) -> "Parts":
    """A part without a stem is a leaf, and joins the part with its cluster's nearest stem.

    Their log odds are averaged by area, so one odd leaf neither condemns a crop nor shields a weed.
    """
    cluster_of = clusters.ids[parts.points[:, 1], parts.points[:, 0]]
    owners, areas = np.arange(len(cluster_of)), np.ones(len(cluster_of))
    mixed = np.bincount(cluster_of, minlength=len(clusters.boxes)) > 1
    for cluster in np.flatnonzero(mixed & (clusters.areas_px <= MAX_CLUSTER_PX))[:MAX_PARTS].tolist():
        left, top, right, bottom = clusters.boxes[cluster]
        ids = parts.ids[top:bottom, left:right]
        plant = (clusters.ids[top:bottom, left:right] == cluster) & (ids >= 0)  # litter is in no part
        members, areas_px = np.unique(ids[plant], return_counts=True)
        if len(stems := find_stems(plant)):
            holders = ids[stems[:, 0], stems[:, 1]]
            apart = np.square(parts.points[members, None, ::-1] - (top, left) - stems).sum(axis=2)
            owners[members] = np.where(np.isin(members, holders), members, holders[apart.argmin(axis=1)])
            areas[members] = areas_px
    kept, owners = np.unique(owners, return_inverse=True)
    if len(kept) == len(owners):
        return parts
    chances, boxes = parts.weed_chances.clip(1e-9, 1 - 1e-9), parts.boxes[kept]
    odds = np.exp(np.bincount(owners, areas * np.log(chances / (1 - chances))) / np.bincount(owners, areas))
    np.minimum.at(boxes[:, :2], owners, parts.boxes[:, :2])
    np.maximum.at(boxes[:, 2:], owners, parts.boxes[:, 2:])
    ids = np.append(owners, -1).astype(np.int32).take(parts.ids)
    return replace(parts, ids=ids, boxes=boxes, points=parts.points[kept], weed_chances=odds / (1 + odds))


def at_stems(parts: "Parts", chosen: np.ndarray) -> "Parts":
    """Each chosen part is struck at its stem. Further stems become parts, with the pixels nearest to them."""
    ids, boxes, points = parts.ids.copy(), parts.boxes.tolist(), parts.points.tolist()
    chances, sizes = parts.weed_chances.tolist(), np.prod(parts.boxes[:, 2:] - parts.boxes[:, :2], axis=1)
    for part in sorted(np.flatnonzero(chosen).tolist(), key=lambda part: -sizes[part])[:MAX_PARTS]:
        left, top, right, bottom = boxes[part]
        window = ids[top:bottom, left:right]
        pixels, stems = np.argwhere(window == part), find_stems(window == part)
        nearest = np.square(pixels[:, None] - stems).sum(axis=2).argmin(axis=1) if len(stems) else None
        for number, (row, column) in enumerate(stems.tolist()):
            own, index = pixels[nearest == number], len(boxes) if number else part
            window[own[:, 0], own[:, 1]] = index
            (first_row, first_column), (end_row, end_column) = own.min(axis=0), own.max(axis=0) + 1
            boxes[index : index + 1] = [
                [left + first_column, top + first_row, left + end_column, top + end_row]
            ]
            points[index : index + 1] = [[left + column, top + row]]
            chances[index : index + 1] = [chances[part]]
    boxes, points = np.array(boxes, int).reshape(-1, 4), np.array(points, int).reshape(-1, 2)
    return replace(parts, ids=ids, boxes=boxes, points=points, weed_chances=np.array(chances))


def find_stems(plant: np.ndarray) -> np.ndarray:
    """The (row, column) of each stem in a mask, the likeliest first. Each lies on the mask."""
    stride = max(math.ceil(math.sqrt(np.count_nonzero(plant) / MAX_AREA_PX)), 1)
    shape = np.ascontiguousarray(plant[::stride, ::stride], np.uint8)
    pixels = np.ascontiguousarray(np.argwhere(shape))
    if not len(pixels):
        return pixels
    reach_px = reaches(shape, pixels)
    scores, peaks = _scores(shape, pixels, reach_px)
    stems: list[int] = []
    for peak in peaks[np.argsort(-scores[peaks], kind="stable")].tolist():
        if stems and scores[peak] < SCORE_SHARE * scores[stems[0]]:
            break
        if stems and np.hypot(*(pixels[stems] - pixels[peak]).T).min() < APART_PX:
            continue
        seen = np.rint(pixels[peak] + _WAYS * (reach_px[peak, :, None] + 1))[:, ::-1].astype(np.int32)
        rest = cv2.polylines(cv2.fillPoly(shape.copy(), [seen], (0,)), [seen], True, (0,), 3)
        if not stems or np.count_nonzero(shape != rest) >= max(NEW_PX, NEW_SHARE * len(pixels)):
            stems.append(peak)
            shape = rest
    return pixels[stems] * stride


def _scores(shape: np.ndarray, pixels: np.ndarray, reach_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, smoothed over the plant; and the pixels that no near one beats."""
    damped, at = (np.arange(reach_px.max() + 1) ** REACH_POWER)[reach_px], tuple(pixels.T)
    image = np.zeros(shape.shape, np.float32)
    image[at] = np.abs(damped - np.roll(damped, 1, axis=1)).sum(axis=1) - LOPSIDED * np.hypot(
        *(damped @ _WAYS).T
    )
    total, weight = (cv2.GaussianBlur(each, (0, 0), BLUR_PX) for each in (image, shape.astype(np.float32)))
    image = np.where(shape, total / (weight + 0.05), -np.inf)
    return image[at], np.flatnonzero(image[at] >= cv2.dilate(image, np.ones((7, 7), np.uint8))[at])
