"""Photos whose plants are given as polygons, runs or boxes, and the labels that those make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from ...core.weeds.photos import CROP, SOIL, UNLABELLED, WEED


@dataclass(frozen=True, eq=False)
class Shape:
    category: str
    polygons: tuple[np.ndarray, ...] = ()  # each (n, 2), from the photo's top left corner
    runs: np.ndarray | None = None  # lengths, off and on in turn, column by column
    is_box: bool = False
    is_crowd: bool = False  # of many plants


@dataclass
class MarkedPhoto:
    path: Path
    size: tuple[int, int] | None = None  # (width, height). None: corners are fractions of the photo
    shapes: list[Shape] = field(default_factory=list)


def box_shape(category: str, left: float, top: float, width: float, height: float) -> Shape:
    corners = np.array(((0, 0), (1, 0), (1, 1), (0, 1))) * (width, height) + (left, top)
    return Shape(category, (corners,), is_box=True)


def paint(
    photo: MarkedPhoto, kinds: Mapping[str, int], height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and each plant's box.

    Where a weed's outline overlaps a crop's, the crop wins. Where a box overlaps the other kind, nobody
    knows which plant a pixel shows.
    """
    outlined, boxed = np.zeros((2, height, width), np.uint8)  # WEED and CROP as bits
    boxes = []
    for shape in photo.shapes:
        if (kind := kinds[shape.category]) == SOIL:
            continue
        pixels, left, top = _pixels(shape, (1, 1) if photo.size else (width, height), height, width)
        u, v, across, down = cv2.boundingRect(pixels)
        layer = boxed if shape.is_box else outlined
        layer[top : top + pixels.shape[0], left : left + pixels.shape[1]] |= pixels * np.uint8(kind)
        if across and not shape.is_crowd:
            boxes.append((left + u, top + v, left + u + across, top + v + down))
    boxed[boxed == WEED | CROP] = UNLABELLED
    return np.where(outlined > 0, np.minimum(outlined, CROP), boxed), np.array(boxes, int).reshape(-1, 4)


def _pixels(shape: Shape, scale: tuple[int, int], height: int, width: int) -> tuple[np.ndarray, int, int]:
    """The pixels whose centres lie in the shape, in a window of the photo, and that window's corner."""
    if shape.runs is not None:
        columns = np.repeat((np.arange(len(shape.runs)) % 2).astype(np.uint8), shape.runs)
        return np.ascontiguousarray(columns.reshape(width, height).T), 0, 0
    polygons = [polygon * scale for polygon in shape.polygons]
    corners = np.vstack(polygons)
    left, top = np.ceil(corners.min(axis=0) - 0.5).clip(0, (width, height)).astype(int).tolist()
    right, bottom = np.ceil(corners.max(axis=0) - 0.5).clip(0, (width, height)).astype(int).tolist()
    pixels = np.full((bottom - top, right - left), shape.is_box, np.uint8)
    if pixels.size and not shape.is_box:
        for polygon in polygons:
            pixels |= _inside(polygon - (left, top), *pixels.shape)
    return pixels, left, top


def _inside(polygon: np.ndarray, height: int, width: int) -> np.ndarray:
    """By the winding number of each pixel's centre. OpenCV's fill would add half a pixel all round."""
    start, end = polygon - 0.5, np.roll(polygon, -1, axis=0) - 0.5
    first = np.ceil(start[:, 1]).clip(0, height).astype(np.int64)
    last = np.roll(first, -1)
    counts = np.abs(last - first)
    edge = np.repeat(np.arange(len(polygon)), counts)
    row = np.arange(len(edge)) - (np.cumsum(counts) - counts - np.minimum(first, last))[edge]
    (x, y), (dx, dy) = start[edge].T, (end - start)[edge].T
    turns = np.zeros((height, width + 1), np.int16)
    column = np.ceil(x + (row - y) * dx / dy).clip(0, width).astype(int)
    np.add.at(turns, (row, column), np.sign(dy).astype(np.int16))
    return turns.cumsum(axis=1, dtype=np.int16)[:, :-1] != 0
