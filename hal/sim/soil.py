"""A square of soil that repeats without a seam: clods, damp and mossy patches, stones and straw."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ...core.kernels.bed_render import RELIEF_M

SIDE, TEXEL_M = 1024, 0.001
DRY_RGB, DAMP_RGB, MOSS_RGB = (146, 120, 94), (92, 72, 56), (98, 94, 62)
STONE_RGB, STRAW_RGB = (150, 145, 136), (196, 172, 112)
STONES, STRAWS = 260, 90
CLOD_M = 0.0012  # the standard deviation of the soil's own relief


@lru_cache(maxsize=1)
def soil_texture(seed: int) -> np.ndarray:
    """Red, green, blue, and the height in units of RELIEF_M."""
    rng = np.random.default_rng([seed, *b"soil"])
    clods = 0.7 * _noise(rng, 128) + 0.5 * _noise(rng, 256) + 0.5 * _noise(rng, 64)
    damp = np.clip(rng.uniform(0.3, 0.7) + 0.2 * _noise(rng, 8), 0, 1)
    moss = np.clip(_noise(rng, 16) + 0.4 * clods - 1.6, 0, 1)
    lit = 1 + 0.16 * (clods - np.roll(clods, (1, 1), (0, 1))) + 0.05 * (clods + _noise(rng, 512))
    tint = rng.uniform(0.97, 1.03, 3).tolist()
    channels = []
    for dry, wet, mossy, share in zip(DRY_RGB, DAMP_RGB, MOSS_RGB, tint, strict=True):
        bare = dry + (wet - dry) * damp
        channels.append((bare + (mossy - bare) * moss) * lit * share)
    channels.append((clods + 2) * (CLOD_M / RELIEF_M))
    texture = cv2.merge([channel.clip(0, 255).astype(np.uint8) for channel in channels])
    _strew(texture, rng)
    texture.flags.writeable = False
    return texture


def _noise(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Smooth, about standard normal, and with this many bumps along a side."""
    coarse, scale = np.pad(rng.standard_normal((cells, cells), np.float32), 2, "wrap"), SIDE // cells
    fine = cv2.resize(coarse, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return fine[2 * scale : -2 * scale, 2 * scale : -2 * scale]


def _strew(texture: np.ndarray, rng: np.random.Generator) -> None:
    for _ in range(STONES):
        radius, ways_rad = 2 + min(rng.exponential(2.5), 12), np.arange(8) * math.tau / 8
        corners = (
            np.column_stack((np.cos(ways_rad), np.sin(ways_rad))) * rng.uniform(0.65, 1, (8, 1)) * radius
        )
        corners += rng.uniform(16, SIDE - 16, 2)
        colour = np.multiply(STONE_RGB, rng.uniform(0.6, 1.25)) + rng.normal(0, 3, 3)
        cv2.fillPoly(texture, [np.rint(corners + 1.5).astype(np.int32)], (48, 40, 34, 20))
        cv2.fillPoly(texture, [np.rint(corners).astype(np.int32)], (*colour.tolist(), 30 + 5 * radius))
    for _ in range(STRAWS):
        middle, half = rng.uniform(32, SIDE - 32, 2), rng.uniform(-28, 28, 2)
        ends = [np.rint(middle + way * half).astype(int).tolist() for way in (-1, 1)]
        colour = np.multiply(STRAW_RGB, rng.uniform(0.7, 1.1)) + rng.normal(0, 3, 3)
        cv2.line(texture, ends[0], ends[1], (*colour.tolist(), 50), int(rng.integers(1, 4)), cv2.LINE_AA)
