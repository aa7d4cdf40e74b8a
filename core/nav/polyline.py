"""Lines through points of shape (n, 2)."""

import math

import numpy as np


def distances_along(points: np.ndarray) -> np.ndarray:
    """How far along the line each point lies."""
    return np.concatenate(((0.0,), np.hypot(*np.diff(points, axis=0).T).cumsum()))


def resample(points: np.ndarray, spacing: float) -> np.ndarray:
    """Two or more evenly spaced points, at most `spacing` apart, with the same ends."""
    along = distances_along(points)
    wanted = np.linspace(0, along[-1], max(math.ceil(along[-1] / spacing), 1) + 1)
    return np.column_stack([np.interp(wanted, along, values) for values in points.T])


def headings(points: np.ndarray, span: int) -> np.ndarray:
    """At each point, the direction from `span` points before it to `span` after, without jumps of 2π."""
    index = np.arange(len(points))
    chords = points[np.minimum(index + span, len(points) - 1)] - points[np.maximum(index - span, 0)]
    return np.unwrap(np.arctan2(chords[:, 1], chords[:, 0]))
