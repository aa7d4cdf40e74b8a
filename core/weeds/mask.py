"""Which pixels of a photo are vegetation.

A colour test marks pixels as green, and a looser one as faintly green. Patches of green that survive an
opening are leaves. Green pixels near them are stems and tips, and faint ones between them are leaves in
shade or glare. Soil between leaves is not even faintly green, so it stays soil, unlike in a plain closing.
"""

import math

import cv2
import numpy as np

from ..errors import ConfigError
from ..kernels.bit_images import blank, dilate, erode, pack, unpack
from ..kernels.greenness import mark_green, sample_excess
from .settings import FinderSettings

MAX_PIXELS = 64_000_000
MAX_HUE = 179

OTSU_SAMPLES = 10_000
OTSU_SHARE = 2 / 3  # leaves vary far more than soil, which pulls Otsu's split up into the leaves
OTSU_CEILING = 40  # with no soil in view, Otsu's split would part dark leaves from bright ones
MAX_REDNESS = 16  # R - G: straw and yellow have excess green too


def vegetation(rgb: np.ndarray, settings: FinderSettings) -> np.ndarray:
    """True where `rgb`, (height, width, 3) of uint8, shows a plant."""
    return unpack(vegetation_bits(rgb, settings), rgb.shape[1])


def vegetation_bits(rgb: np.ndarray, settings: FinderSettings) -> np.ndarray:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise ConfigError(f"a photo must be (height, width, 3) of uint8, not {rgb.shape} of {rgb.dtype}")
    height, width, _ = rgb.shape
    if not 0 < height * width <= MAX_PIXELS:
        raise ConfigError(f"a photo must have 1 to {MAX_PIXELS:,} pixels, not {width} x {height}")
    colour_test = _in_band if settings.mask == "hsv" else _excess_green
    green, faint = colour_test(np.ascontiguousarray(rgb), settings)
    speck, fill = radii_px(height, width, settings)
    near_leaves = dilate(erode(green, width, speck), width, speck + fill)
    return near_leaves & green | erode(near_leaves, width, fill) & faint


def radii_px(height: int, width: int, settings: FinderSettings) -> tuple[int, int]:
    """Of the opening and the closing. Even a small photo has an opening, since noise is a pixel wide."""
    percent_px = math.sqrt(height * width) / 100
    speck_px = max(round(settings.speck_percent * percent_px), 1) if settings.speck_percent else 0
    return speck_px, round(settings.fill_percent * percent_px)


def green_threshold(rgb: np.ndarray, settings: FinderSettings) -> int:
    """The excess green above which a pixel of this photo is green."""
    step = max(math.isqrt(rgb.size // 3 // OTSU_SAMPLES), 1)
    otsu, _ = cv2.threshold(sample_excess(rgb.reshape(len(rgb), -1), step), 0, 1, cv2.THRESH_OTSU)
    return max(min(int(otsu * OTSU_SHARE), OTSU_CEILING), settings.green_floor)


def _excess_green(rgb: np.ndarray, settings: FinderSettings) -> tuple[np.ndarray, np.ndarray]:
    green, faint, threshold = blank(*rgb.shape[:2]), blank(*rgb.shape[:2]), green_threshold(rgb, settings)
    mark_green(rgb.reshape(len(rgb), -1), threshold, threshold // 2, MAX_REDNESS, green, faint)
    return green, faint


def _in_band(rgb: np.ndarray, settings: FinderSettings) -> tuple[np.ndarray, np.ndarray]:
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    (low_hue, saturation, value), (high_hue, *highs) = settings.hsv_low, settings.hsv_high
    hues = [(low_hue, high_hue)] if low_hue <= high_hue else [(low_hue, MAX_HUE), (0, high_hue)]

    def above(*lows: int) -> np.ndarray:
        parts = [
            pack(cv2.inRange(hsv, np.array((low, *lows)), np.array((high, *highs)))) for low, high in hues
        ]
        return parts[0] | parts[-1]

    return above(saturation, value), above(saturation // 2, value // 2)
