"""Smoothing of a demonstrator's actions, which delays nothing."""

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
