"""Colour names. They go by hue, which shading leaves alone."""

import colorsys

import numpy as np

from ..kernels.foreground import DARK, HUES, MIN_CHROMA, MIN_SATURATION, TONES

MIN_HUE_SHARE = 0.3

_NEAR = (np.abs((np.arange(HUES) - np.arange(HUES)[:, None] + HUES // 2) % HUES - HUES // 2) <= 2).astype(int)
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


def main_colour(pixels: np.ndarray, tones: np.ndarray) -> np.ndarray:
    """Of RGB pixels, shape (n, 3): that of the commonest hue, if a fair share has one.

    Its better lit part speaks, since shade turns white to grey and orange to brown.
    """
    counts = np.bincount(tones, minlength=TONES)
    near = _NEAR @ counts[:HUES]
    if near.max() > MIN_HUE_SHARE * len(tones):
        pixels = pixels[np.append(_NEAR[near.argmax()] > 0, (False, False))[tones]]
    elif counts[DARK] > len(tones) / 2:
        pixels = pixels[tones == DARK]
    return np.sort(pixels, axis=0)[len(pixels) * 2 // 3]


def same_hue(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two colours could be one paint in different light."""
    (hue, saturation, _), (other, its_saturation, _) = (
        colorsys.rgb_to_hsv(*c.tolist()) for c in (first, second)
    )
    return min(saturation, its_saturation) > MIN_SATURATION and abs((hue - other + 0.5) % 1 - 0.5) < 0.025


def colour_name(rgb: np.ndarray) -> str:
    hue, saturation, level = colorsys.rgb_to_hsv(*rgb.tolist())
    if saturation < MIN_SATURATION or saturation * level < MIN_CHROMA:
        return "black" if level < 65 else "grey" if level < 165 else "white"
    name = next(name for last, name in _HUES if hue * 360 <= last)
    if name == "red" and saturation < 0.45 and level > 170:
        return "pink"
    return "brown" if name == "orange" and level < 150 else name


def tone_groups(tones: np.ndarray, least: int) -> np.ndarray:
    """A number for each pixel that is the same within a run of hues with no gap; -1 for stray tones."""
    counts = np.bincount(tones, minlength=TONES)
    hues = counts[:HUES]
    around = np.concatenate((hues[-2:], hues, hues[:2]))
    # A hue that is rare beside its neighbours is a blend at an edge, or the tail of their noise.
    common = (hues > min(least / 4, 10)) & (hues > 0.04 * np.convolve(around, np.ones(5), "valid"))
    runs = np.cumsum(common & ~np.roll(common, 1))
    runs[runs == 0] = runs[-1]
    groups = np.concatenate((np.where(common, runs, -1), (HUES, HUES + 1)))
    sizes = np.bincount(groups + 1, counts)
    return np.where(sizes[groups + 1] >= least, groups, -1)[tones]
