"""The grip that hand guiding leaves out: fingers that a hand presses on a thing only measure its width."""

import math

import numpy as np

STROKE_M = 0.005  # a smaller motion of the fingers is a tremor
TOUCHING_M = 0.002
SQUEEZE_M = 0.01  # a gripper has its full force at 6 mm, and a policy misses by a few


def with_squeeze(widths_m: np.ndarray) -> np.ndarray:
    """Setpoints for the fingers: narrower wherever they have closed as far as they will before they open."""
    holding = np.zeros(len(widths_m), bool)
    widest_m, narrowest_m, closing_from = -math.inf, math.inf, None
    for index, width_m in enumerate([*widths_m.tolist(), math.inf]):
        if closing_from is None:
            widest_m = max(widest_m, width_m)
            if width_m < widest_m - STROKE_M:
                closing_from, narrowest_m = index, width_m
        elif width_m > narrowest_m + STROKE_M:
            holding[closing_from:index] = widths_m[closing_from:index] < narrowest_m + TOUCHING_M
            closing_from, widest_m = None, width_m
        else:
            narrowest_m = min(narrowest_m, width_m)
    return np.where(holding, np.maximum(widths_m - SQUEEZE_M, 0), widths_m)
