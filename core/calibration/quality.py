"""Judging a calibration, and saying how good it is."""

import numpy as np

from ..errors import GoalFailed
from ..messages.calibration import Quality

MAX_ERROR_M = 0.01
MAX_ERROR_PX = 1.5
GOOD_M, GOOD_PX = 0.003, 0.5


class PoorSet(GoalFailed):
    """The poses or points can't give a calibration. The message says what to do instead."""


def rms(values: np.ndarray | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def passes(quality: Quality) -> bool:
    return (
        (quality.error_px or 0) <= MAX_ERROR_PX if quality.error_m is None else quality.error_m <= MAX_ERROR_M
    )


def describe(quality: Quality) -> str:
    if quality.error_m is not None:
        good = quality.error_m <= GOOD_M
        error = f"{1000 * quality.error_m:.1f} mm RMS, at worst {1000 * (quality.worst_m or 0):.1f} mm"
        error += "" if quality.error_px is None else f" ({quality.error_px:.2f} px)"
    else:
        good, error = (quality.error_px or 0) <= GOOD_PX, f"{quality.error_px or 0:.2f} px RMS"
    verdict = "good" if good else "usable, but coarse for small objects" if passes(quality) else "poor"
    lines = [f"{verdict}: off by {error}, in {quality.used} checks that the fit had not seen."]
    if quality.dropped:
        lines.append(f"Dropped as outliers: number {', '.join(map(str, quality.dropped))}.")
    return "\n  ".join((*lines, *quality.notes))
