"""Masks with 64 pixels to a word, and morphology on them.

A row begins and ends with an empty word, so that a shift can run over the whole image as one array.
Column `u` is bit `u % 64` of word `1 + u // 64`.
"""

from typing import Annotated

import numpy as np

from .jit import array, kernel, routine

Bits = Annotated[np.ndarray, array(np.uint64, 2)]
OutBits = Annotated[np.ndarray, array(np.uint64, 2, writable=True)]


def blank(height: int, width: int) -> np.ndarray:
    return np.zeros((height, (width + 63) // 64 + 2), np.uint64)


def pack(mask: np.ndarray) -> np.ndarray:
    bits, octets = blank(*mask.shape), np.packbits(mask, axis=1, bitorder="little")
    bits.view(np.uint8)[:, 8 : 8 + octets.shape[1]] = octets
    return bits


def unpack(bits: np.ndarray, width: int) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8)[:, 8:], axis=1, count=width, bitorder="little").view(bool)


def dilate(bits: np.ndarray, width: int, radius: int) -> np.ndarray:
    """By a square of side 2 `radius` + 1."""
    grown = bits.copy()
    _dilate(grown, width, radius)
    return grown


def erode(bits: np.ndarray, width: int, radius: int) -> np.ndarray:
    """The image's edge erodes nothing."""
    shrunk = ~bits
    _dilate(shrunk, width, radius)
    _clear_margins(np.invert(shrunk, out=shrunk), width)
    return shrunk


@kernel
def _clear_margins(bits: OutBits, width: int) -> None:
    last = bits.shape[1] - 1
    for row in range(len(bits)):
        bits[row, 0] = bits[row, last] = 0
        bits[row, last - 1] &= ~np.uint64(0) >> np.uint64(-width % 64)


@routine
def _widen(words: np.ndarray, step: int, out: np.ndarray) -> None:
    near, far = np.uint64(step), np.uint64(64 - step)
    for index in range(len(words) - 2):
        left, word, right = words[index], words[index + 1], words[index + 2]
        out[index + 1] = word | word << near | word >> near | left >> far | right << far


@routine
def _merge(into: np.ndarray, words: np.ndarray) -> None:
    for index in range(len(words)):
        into[index] |= words[index]


@kernel
def _dilate(bits: OutBits, width: int, radius: int) -> None:
    """Each round doubles the reach. A longer step would miss pixels at the image's edge."""
    words, wide, reach = bits.reshape(-1), np.zeros(bits.size, np.uint64), 0
    _clear_margins(bits, width)
    while reach < radius:
        step = min(reach + 1, radius - reach, 63)
        _widen(words, step, wide)
        rows = min(step, len(bits)) * bits.shape[1]
        _merge(words, wide)
        _merge(words[rows:], wide[: len(wide) - rows])
        _merge(words, wide[rows:])
        _clear_margins(bits, width)
        reach += step
