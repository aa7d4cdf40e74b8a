"""A frame to plant boxes, written with OpenCV and another library's DBSCAN. The mask is zenrig's, exactly."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from zenrig.core.weeds.mask import MAX_REDNESS, OTSU_CEILING, OTSU_SAMPLES, OTSU_SHARE, radii_px
from zenrig.core.weeds.settings import FinderSettings

Clusterer = Callable[[np.ndarray, float, int], np.ndarray]


def opencv_mask(rgb: np.ndarray, settings: FinderSettings) -> np.ndarray:
    red, green, blue = cv2.split(rgb)
    # Sums of bytes saturate. This order keeps all that matters, and is quicker than any wider type.
    gains = cv2.add(cv2.subtract(green, red), cv2.subtract(green, blue))
    excess = cv2.subtract(gains, cv2.add(redness := cv2.subtract(red, green), cv2.subtract(blue, green)))
    step = max(math.isqrt(excess.size // OTSU_SAMPLES), 1)
    otsu, _ = cv2.threshold(excess[::step, ::step], 0, 1, cv2.THRESH_OTSU)
    threshold = max(min(int(otsu * OTSU_SHARE), OTSU_CEILING), settings.green_floor)
    strong = _above(excess, threshold) & cv2.threshold(redness, MAX_REDNESS, 1, cv2.THRESH_BINARY_INV)[1]
    speck, fill = radii_px(*excess.shape, settings)
    near = cv2.dilate(cv2.erode(strong, _square(speck)), _square(speck + fill))
    return near & strong | cv2.erode(near, _square(fill)) & _above(excess, threshold // 2)


def boxes_by(cluster: Clusterer, rgb: np.ndarray, settings: FinderSettings, step: int = 1) -> np.ndarray:
    """With a step, only every `step`th row and column is clustered, so the boxes are coarser."""
    points = cv2.findNonZero(opencv_mask(rgb, settings)[::step, ::step]).reshape(-1, 2)
    eps, neighbours = max(settings.gap_px / step, 1.5), max(settings.min_neighbours // step, 2)
    labels = cluster(points.astype(np.float64), eps, neighbours)
    order = np.argsort(labels.astype(np.int16), kind="stable")  # a radix sort
    labels, points = labels[order], points[order] * step
    starts = np.flatnonzero(np.diff(labels, prepend=-2))
    boxes = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts) + 1])
    areas_px = np.diff(starts, append=len(labels)) * step * step
    return boxes[(labels[starts] >= 0) & (areas_px >= settings.min_area_px)]


def _above(image: np.ndarray, threshold: int) -> np.ndarray:
    return cv2.threshold(image, threshold, 1, cv2.THRESH_BINARY)[1]


def _square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)
