"""Which pixels of a photo are vegetation."""

import cv2
import numpy as np

from .settings import FinderSettings


def vegetation(rgb: np.ndarray, settings: FinderSettings) -> np.ndarray:
    if settings.mask == "hsv":
        hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
        return cv2.inRange(hsv, np.array(settings.hsv_low), np.array(settings.hsv_high)) > 0
    red, green, blue = cv2.split(rgb.astype(np.int16))
    excess = np.clip(2 * green - red - blue, 0, 255).astype(np.uint8)
    return excess > max(cv2.threshold(excess, 0, 1, cv2.THRESH_OTSU)[0], 15)
