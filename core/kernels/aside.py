"""The way out of the lane of someone who has walked up to the body, and will come on as it retreats."""

import math

from .body import corner_speed, gap
from .jit import Vector, kernel

STEP_M = 0.02
LOSS_M = 0.006  # of the gap by the body's own motion, which the gate would not allow


@kernel
def travel_to_clear(
    lane: Vector, shape: Vector, linear: float, angular: float, gap_m: float, up_to_m: float
) -> float:
    """How far the fastest corner goes on an arc until the walker can pass; inf if it is over `up_to_m`.

    `lane` is a point behind the walker, its direction's cosine and sine, and its radius, in the base frame.
    The walker keeps `gap_m` from the body.
    """
    x_m, y_m, cos, sin, radius_m = lane[0], lane[1], lane[2], lane[3], lane[4]
    step_s = STEP_M / corner_speed(shape, linear, angular)
    turn_cos, turn_sin = math.cos(angular * step_s), math.sin(angular * step_s)
    for step in range(int(up_to_m / STEP_M)):
        if step and gap(x_m, y_m, shape, math.inf) - radius_m < gap_m - LOSS_M:
            return math.inf
        walked_m = 0.0
        while True:
            spare_m = gap(x_m, y_m, shape, math.inf) - radius_m - gap_m
            if spare_m < 0.002:
                break
            x_m, y_m, walked_m = x_m + spare_m * cos, y_m + spare_m * sin, walked_m + spare_m
            if walked_m > 20:
                return step * STEP_M
        x_m -= linear * step_s
        x_m, y_m = turn_cos * x_m + turn_sin * y_m, turn_cos * y_m - turn_sin * x_m
        cos, sin = turn_cos * cos + turn_sin * sin, turn_cos * sin - turn_sin * cos
    return math.inf
