"""A photo with its plants drawn in: weeds red with their strike points, crops blue, the unsure yellow."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.messages.weeding import Plant

# Apart from one another for every kind of colour vision, and none of them is a leaf's green.
INKS = {"crop": (40, 160, 255), "unsure": (255, 225, 40), "weed": (255, 40, 60)}
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)


def draw_plants(
    rgb: np.ndarray, plants: Sequence[Plant], mask: np.ndarray | None = None, *, legend: bool = False
) -> np.ndarray:
    """A new image. What lies outside the vegetation `mask` is dimmed."""
    image = (
        rgb.copy()
        if mask is None
        else cv2.copyTo(rgb, mask.astype(np.uint8), cv2.convertScaleAbs(rgb, alpha=0.55))
    )
    pen = max(round(max(rgb.shape[:2]) / 800), 1)
    for label, ink in INKS.items():
        for left, top, right, bottom in (plant.box for plant in plants if plant.label == label):
            cv2.rectangle(image, (left, top), (right - 1, bottom - 1), ink, pen)
    for point in (plant.point for plant in plants if plant.label == "weed"):
        cv2.circle(image, point, 4 * pen, _WHITE, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(image, point, 3 * pen, INKS["weed"], cv2.FILLED, cv2.LINE_AA)
    if legend:
        _draw_legend(image, plants, pen)
    return image


def _draw_legend(image: np.ndarray, plants: Sequence[Plant], pen: int) -> None:
    left, font, scale = 0, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen
    for label, ink in INKS.items():
        text = f"{sum(plant.label == label for plant in plants)} {label}"
        right = left + cv2.getTextSize(text, font, scale, pen)[0][0] + 12 * pen
        cv2.rectangle(image, (left, 0), (right, 20 * pen), _BLACK, cv2.FILLED)
        cv2.putText(image, text, (left + 6 * pen, 14 * pen), font, scale, ink, pen, cv2.LINE_AA)
        left = right
