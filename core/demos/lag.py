"""Lag between streams by their content, which shows what wrong stamps hide."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import nnls

from .episode import Episode, Footage, Track

LAGS_S = np.arange(-50, 51) / 100
MAX_MISFIT = 0.6  # beyond it, what changes is mostly not the arm's doing
THUMBNAIL_PX = (32, 24)  # so small that the sensor's noise averages out
MIN_SAMPLES = 20
MIN_TRAVEL_RAD = 0.05
FINGERS_RAD_PER_M = 10.0


@dataclass(frozen=True)
class Fit:
    """For each of LAGS_S, the share of one stream's variance that the other leaves unexplained."""

    misfits: np.ndarray

    @property
    def lag_s(self) -> float:
        return float(LAGS_S[self.misfits.argmin()])

    @property
    def is_telling(self) -> bool:
        return bool(self.misfits.min() < MAX_MISFIT)

    def rules_out(self, low_s: float, high_s: float, times: float, margin: float) -> bool:
        """Whether the best lag fits well, and any in that range so many `times` worse, and `margin` more."""
        best, within = self.misfits.min(), (low_s <= LAGS_S) & (high_s >= LAGS_S)
        return self.is_telling and bool(self.misfits[within].min() > times * best + margin)


def servo_fit(episode: Episode) -> Fit | None:
    """How much later the joints move than their setpoints. None: they hardly move."""
    states, actions = episode.states, episode.actions
    times_s = np.arange(states.stamps_s[0], states.stamps_s[-1], 0.04)
    moved = np.diff(states.at(times_s)[:, :-1], axis=0)
    if len(moved) < MIN_SAMPLES or _stands_still(states):
        return None
    misfits = []
    for lag_s in LAGS_S:
        errors = moved - np.diff(actions.at(times_s - lag_s)[:, :-1], axis=0)
        covered = _covered(actions, times_s - lag_s)
        motion = np.square(moved[covered]).sum()
        misfits.append(np.square(errors[covered]).sum() / motion if motion > 1e-9 else 1.0)
    return Fit(np.array(misfits))


def camera_fit(footage: Footage, states: Track) -> Fit | None:
    """How much later the picture changes than the joints move. None: there is too little to go by.

    At the right lag, the change from frame to frame is near a weighted sum of the joints' travels. The
    weights are fitted, since they depend on the camera's place. Square roots stand for the way that the
    change levels off once a thing has moved by its own width.
    """
    seen = np.sqrt(_changes(footage))
    if len(seen) < MIN_SAMPLES or _stands_still(states):
        return None
    misfits = []
    for lag_s in LAGS_S:
        times_s = footage.stamps_s - lag_s
        terms = np.column_stack([np.sqrt(travels_rad(states, times_s)), np.ones(len(seen))])
        covered = _covered(states, times_s)
        spare = covered.sum() - terms.shape[1]  # fewer samples must not seem to fit better
        variance = spare * seen[covered].var() if spare > 3 else 0.0
        misfits.append(nnls(terms[covered], seen[covered])[1] ** 2 / variance if variance > 1e-9 else 1.0)
    return Fit(np.array(misfits))


def travels_rad(states: Track, times_s: np.ndarray) -> np.ndarray:
    """Of each joint and the fingers, from each time to the next."""
    travels = np.abs(np.diff(states.at(times_s), axis=0))
    travels[:, -1] *= FINGERS_RAD_PER_M
    return travels


def _changes(footage: Footage) -> np.ndarray:
    """From each frame to the next, in grey levels. Raises ValueError."""
    thumbnails = []
    for frame, jpeg in enumerate(footage.jpegs):
        if (bgr := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)) is None:
            raise ValueError(f"frame {frame} can't be decoded")
        thumbnails.append(cv2.resize(bgr.astype(np.float32), THUMBNAIL_PX, interpolation=cv2.INTER_AREA))
    return np.abs(np.diff(thumbnails, axis=0)).mean(axis=(1, 2, 3))


def _covered(track: Track, times_s: np.ndarray) -> np.ndarray:
    """Which of the spans from each time to the next lie within the track."""
    return (times_s[:-1] >= track.stamps_s[0]) & (times_s[1:] <= track.stamps_s[-1])


def _stands_still(states: Track) -> bool:
    return bool(np.ptp(states.postures[:, :-1], axis=0).max() < MIN_TRAVEL_RAD)
