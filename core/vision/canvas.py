"""Anti-aliased drawing in pixels, and the colours that all pictures share."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

Colour = tuple[int, int, int]  # blue, green, red
Points = np.ndarray | Sequence[Sequence[float] | np.ndarray]

PAPER, UNKNOWN, WALL = (252, 252, 252), (234, 230, 227), (56, 42, 32)
GREY, BLUE, VIOLET, TEAL = (132, 116, 104), (225, 105, 30), (220, 80, 140), (150, 145, 10)
GREEN, AMBER, ORANGE, RED = (85, 160, 35), (10, 160, 225), (20, 105, 235), (45, 30, 225)
MINT, SOLID = (185, 228, 165), (176, 164, 154)
COLOURS = (UNKNOWN, WALL, GREY, BLUE, VIOLET, TEAL, GREEN, AMBER, ORANGE, RED, MINT, SOLID)

OVERSAMPLING = 2
_FRACTION_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


@dataclass
class Canvas:
    """Sizes and positions are in pixels of the finished picture, from its top left corner."""

    image: np.ndarray  # finer by OVERSAMPLING

    @classmethod
    def blank(cls, width_px: int, height_px: int, colour: Colour = PAPER) -> "Canvas":
        row = np.full((1, width_px * OVERSAMPLING, 3), colour, np.uint8)
        return cls(row.repeat(height_px * OVERSAMPLING, axis=0))

    def copy(self) -> "Canvas":
        return Canvas(self.image.copy())

    def finish(self) -> np.ndarray:
        shrink = 1 / OVERSAMPLING
        return cv2.resize(self.image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)

    def line(self, points: Points, colour: Colour, width_px: float = 1.0, closed: bool = False) -> None:
        thickness = max(1, round(width_px * OVERSAMPLING) - 1)  # the smoothing adds one
        cv2.polylines(self.image, [_fixed(points)], closed, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)

    def fill(self, outline: Points, colour: Colour, opacity: float = 1.0) -> None:
        corners = _fixed(outline)
        left, top = np.maximum((corners.min(axis=0) >> _FRACTION_BITS) - 2, 0).tolist()
        right, bottom = np.maximum((corners.max(axis=0) >> _FRACTION_BITS) + 3, 0).tolist()
        under = self.image[top:bottom, left:right]
        if under.size:
            over = under.copy()
            corners -= np.array((left, top), np.int32) << _FRACTION_BITS
            cv2.fillPoly(over, [corners], colour, cv2.LINE_AA, _FRACTION_BITS)
            under[:] = cv2.addWeighted(over, opacity, under, 1 - opacity, 0)

    def disc(self, centre: Sequence[float] | np.ndarray, radius_px: float, colour: Colour) -> None:
        radius = round(min(radius_px, 1e4) * OVERSAMPLING * 2**_FRACTION_BITS)
        middle = _fixed(np.asarray(centre)).tolist()
        cv2.circle(self.image, middle, radius, colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)

    def dots(self, points: np.ndarray, colour: Colour, radius_px: float, opacity: float = 1.0) -> None:
        """Any number of small discs, which get no darker where they overlap."""
        height, width = self.image.shape[:2]
        reach, fine = int(radius_px * OVERSAMPLING), points * OVERSAMPLING
        inside = ((fine >= reach) & (fine < (width - reach, height - reach))).all(axis=1)
        centres = np.unique(fine[inside].astype(np.int32) @ np.array((1, width), np.int32))
        rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.int32)
        offsets = (rows * width + columns)[np.hypot(rows, columns) <= radius_px * OVERSAMPLING]
        covered, pixels = np.unique(centres[:, None] + offsets), self.image.reshape(-1, 3)
        pixels[covered] = (1 - opacity) * pixels[covered] + np.multiply(opacity, colour)

    def text(
        self,
        text: str,
        at: Sequence[float] | np.ndarray,
        colour: Colour = WALL,
        size_px: float = 13,
        *,
        align: float = 0.0,
        bold: bool = False,
        room_px: float = 1e4,
    ) -> float:
        """One line, cut to fit `room_px`, with `align` of its width left of `at`. Returns the width."""
        text = whole = "".join(letter if letter.isprintable() else " " for letter in text[:300])
        while whole and text_width_px(text, size_px, bold) > room_px:
            whole = whole[:-1]
            text = f"{whole}..."
        width_px = text_width_px(text, size_px, bold)
        origin = np.clip((at[0] - align * width_px, at[1] + 0.36 * size_px), -1e5, 1e5) * OVERSAMPLING
        corner = origin.round().astype(int).tolist()
        cv2.putText(self.image, text, corner, _FONT, _font_scale(size_px), colour, 1 + bold, cv2.LINE_AA)
        return width_px


def text_width_px(text: str, size_px: float = 13, bold: bool = False) -> float:
    return cv2.getTextSize(text, _FONT, _font_scale(size_px), 1 + bold)[0][0] / OVERSAMPLING


def box(left: float, top: float, right: float, bottom: float) -> Points:
    return ((left, top), (right, top), (right, bottom), (left, bottom))


def _font_scale(size_px: float) -> float:
    return size_px * OVERSAMPLING / 28


def _fixed(points: Points) -> np.ndarray:
    """OpenCV's fixed-point coordinates, which count from the centre of the first pixel."""
    fine = np.clip(np.asarray(points, float) * OVERSAMPLING - 0.5, -3e4, 3e4)
    return (fine * 2**_FRACTION_BITS).round().astype(np.int32)
