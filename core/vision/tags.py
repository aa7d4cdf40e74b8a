"""Finding 36h11 AprilTags in an image.

OpenCV's aruco proposes quadrilaterals. It reads their codes at whole-pixel corners, which loses small and
slanted tags. So each one is first fitted to its edges here, and then read.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ..kernels.edges import fit_quad

CELLS = 8  # across the black square, whose outermost cells are its frame
MAX_WRONG_BITS = 2  # codes differ in 11, and one random pattern in 44,000 comes this near to one
MAX_WRONG_FRAME_CELLS = 4
MIN_CONTRAST = 15.0
MAX_CANDIDATES = 1000
MAX_SEARCH_PIXELS = 1_000_000  # aruco's time grows with the square of the clutter

_SHARPEN = np.array(((0, -0.25, 0), (-0.25, 2, -0.25), (0, -0.25, 0)))
_SQUARE = np.array(((0, 0), (CELLS, 0), (CELLS, CELLS), (0, CELLS)), np.float32) + 0.5
_RING = np.pad(np.pad(np.full((CELLS - 2, CELLS - 2), 2), 1, constant_values=1), 1)
_PAPER, _FRAME, _CODE = (ring == _RING for ring in range(3))
_BIT_VALUES = 1 << np.arange(36, dtype=np.int64)


class Detection(NamedTuple):
    id: int
    corners_px: np.ndarray  # (4, 2), clockwise from the pattern's top left; pixel centres are whole numbers


def square_m(side_m: float) -> np.ndarray:
    """A tag's corners in its own frame, in a Detection's order: x is its right, y its top and z its face."""
    return np.array(((-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0))) * (side_m / 2)


def pattern(id: int) -> np.ndarray:
    """A tag's black square as 8 × 8 cells, True where white."""
    return _family().generateImageMarker(id, CELLS) > 0


def find_tags(rgb: np.ndarray) -> list[Detection]:
    """The tags in an 8-bit RGB image, largest first."""
    if min(rgb.shape[:2]) < CELLS:
        return []
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    found: list[Detection] = []
    for corners in _candidates(grey):
        detection = _read(grey, corners) if fit_quad(grey, corners, CELLS) else None
        if detection and not any(_holds(other, corners.mean(axis=0)) for other in found):
            found.append(detection)
    return sorted(found, key=lambda tag: -cv2.contourArea(tag.corners_px.astype(np.float32)))


def _candidates(grey: np.ndarray) -> np.ndarray:
    """Dark quadrilaterals, shape (count, 4, 2). A large image is searched at a smaller size."""
    scale = min(1.0, math.sqrt(MAX_SEARCH_PIXELS / grey.size))
    read, _, unread = _detector().detectMarkers(cv2.resize(grey, None, fx=scale, fy=scale))
    return (np.array((*read, *unread)[:MAX_CANDIDATES], float).reshape(-1, 4, 2) + 0.5) / scale - 0.5


def _holds(tag: Detection, point_px: np.ndarray) -> bool:
    return cv2.pointPolygonTest(tag.corners_px.astype(np.float32), point_px.tolist(), False) > 0


def _read(grey: np.ndarray, corners: np.ndarray) -> Detection | None:
    """Sample each cell's centre, and split at halfway between the frame and the paper round it."""
    cell_from_pixel = cv2.getPerspectiveTransform(corners.astype(np.float32), _SQUARE)
    levels = cv2.warpPerspective(
        grey, cell_from_pixel, (CELLS + 2, CELLS + 2), borderMode=cv2.BORDER_REPLICATE
    )
    ink, paper = levels[_FRAME].mean(), levels[_PAPER].mean()
    white = cv2.filter2D(levels, cv2.CV_32F, _SHARPEN) > (ink + paper) / 2
    if paper - ink < MIN_CONTRAST or white[_FRAME].sum() > MAX_WRONG_FRAME_CELLS:
        return None
    wrong_bits = np.bitwise_count(_codes() ^ (white[_CODE] @ _BIT_VALUES))
    id, turns = divmod(int(wrong_bits.argmin()), 4)
    return Detection(id, np.roll(corners, turns, axis=0)) if wrong_bits[id, turns] <= MAX_WRONG_BITS else None


@cache
def _family() -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)


@cache
def _codes() -> np.ndarray:
    """Each tag's bits as one number, after 0 to 3 quarter turns anticlockwise."""
    bits = np.array([pattern(id)[1:-1, 1:-1] for id in range(len(_family().bytesList))])
    return np.column_stack(
        [np.rot90(bits, turns, (1, 2)).reshape(-1, 36) @ _BIT_VALUES for turns in range(4)]
    )


@cache
def _detector() -> cv2.aruco.ArucoDetector:
    settings = cv2.aruco.DetectorParameters()
    # The narrow window parts small tags from their neighbours, and the wide one sees blurred edges.
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeMax = 3, 13
    settings.polygonalApproxAccuracyRate = 0.06
    settings.minMarkerDistanceRate = 0.02
    return cv2.aruco.ArucoDetector(_family(), settings)
