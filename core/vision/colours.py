"""Colour names. They go by hue, which shading leaves alone."""

import colorsys

import numpy as np

from ..kernels.foreground import HUES, MIN_CHROMA, MIN_SATURATION, TONES

# Each name's last hue, in degrees.
_HUES = (
    (14, "red"),
    (41, "orange"),
    (72, "yellow"),
    (165, "green"),
    (197, "cyan"),
    (255, "blue"),
    (305, "purple"),
    (345, "pink"),
    (360, "red"),
)


def colour_name(pixels: np.ndarray) -> str:
    """Of RGB pixels, shape (n, 3). The best lit half speaks, since shade turns white to grey."""
    pixels = pixels[:: 1 + len(pixels) // 100]
    brightest = pixels[np.argsort(pixels.max(axis=1), kind="stable")[len(pixels) // 2 :]]
    hue, saturation, level = colorsys.rgb_to_hsv(*np.sort(brightest, axis=0)[len(brightest) // 2].tolist())
    if saturation < MIN_SATURATION or saturation * level < MIN_CHROMA:
        return "black" if level < 65 else "grey" if level < 165 else "white"
    name = next(name for last, name in _HUES if hue * 360 <= last)
    if name == "red" and saturation < 0.5 and level > 170:
        return "pink"
    return "brown" if name == "orange" and level < 150 else name


def tone_groups(tones: np.ndarray, least: int) -> np.ndarray:
    """A number for each pixel that is the same within a run of hues with no gap; -1 for stray tones."""
    counts = np.bincount(tones, minlength=TONES)
    hues = counts[:HUES]
    around = np.concatenate((hues[-2:], hues, hues[:2]))
    # A hue that is rare beside its neighbours is a blend at an edge, or the tail of their noise.
    common = (hues > least / 4) & (hues > 0.04 * np.convolve(around, np.ones(5), "valid"))
    runs = np.cumsum(common & ~np.roll(common, 1))
    runs[runs == 0] = runs[-1]
    groups = np.concatenate((np.where(common, runs, -1), (HUES, HUES + 1)))
    sizes = np.bincount(groups + 1, counts)
    return np.where(sizes[groups + 1] >= least, groups, -1)[tones]
