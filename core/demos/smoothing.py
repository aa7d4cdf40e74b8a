"""Smoothing of a demonstrator's actions, which delays nothing."""

from collections.abc import Iterable

import numpy as np

from .episode import Track

GRID_S = 0.005


def smoothed(actions: Track, sigma_s: float) -> Track:
    """Each joint through a Gaussian, which is symmetric and can't overshoot, so limits still hold.

    The fingers stay as they are: a blurred grasp would begin early.
    """
    from scipy.ndimage import gaussian_filter1d  # slow to import, and most folders are not smoothed

    grid_s = np.arange(actions.stamps_s[0], actions.stamps_s[-1] + GRID_S, GRID_S)
    even = Track(grid_s, gaussian_filter1d(actions.at(grid_s), sigma_s / GRID_S, axis=0, mode="nearest"))
    joints = even.at(actions.stamps_s)[:, :-1]
    return Track(actions.stamps_s, np.column_stack([joints, actions.postures[:, -1]]))


def effect_of(tracks: Iterable[Track], sigma_s: float) -> tuple[float, float]:
    """The share of the joints' acceleration (RMS) that smoothing leaves, and the most that it moves one."""
    squares, shift_rad = np.zeros(2), 0.0
    for before in tracks:
        after = smoothed(before, sigma_s)
        squares += [np.square(np.diff(track.postures[:, :-1], 2, axis=0)).sum() for track in (before, after)]
        shift_rad = max(shift_rad, float(np.abs(after.postures - before.postures).max()))
    return float(np.sqrt(squares[1] / squares[0])) if squares[0] > 1e-12 else 1.0, shift_rad
