"""The order in which to strike, and the speed at which no weed gets past the tool."""

import math
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from .tool import Tool

CHOICES = 4  # weeds within reach whose orders are all tried
DWELL_S = 0.04  # at the bottom of a stroke, and between two of its parts
RESERVE_M = 0.05  # of the stroke along the travel, for what the estimates leave out
LAST_M = 0.02  # of that stroke: the base must stand before a weed comes nearer to its end

Places = Mapping[int, Sequence[float]]  # of weeds by track, in the base's frame


def stroke_s(tool: Tool, soil_m: float) -> float:
    """Down and up again."""
    return 2 * tool.travel_s(abs(float(tool.home_m[2]) - soil_m)) + tool.spec.lag_s + DWELL_S


def fall_s(tool: Tool, height_m: float) -> float:
    """From rest at a height until the tip is low, or a little less. It may move aside meanwhile."""
    return math.sqrt(2 * max(height_m - tool.travel_height_m, 0) / tool.spec.max_accel_rps2)


def choose(tool: Tool, tip_m: np.ndarray, weeds: Places) -> int:
    """The first weed of the order that lets the base drive fastest."""
    queue = sorted(weeds, key=lambda id: weeds[id][0])
    near = max(sum(weeds[id][0] < tool.high_m[0] for id in queue[:CHOICES]), 1)
    orders = ([*first, *queue[near : near + CHOICES]] for first in permutations(queue[:near]))
    return max(orders, key=lambda order: _keeps_up_mps(tool, tip_m, [weeds[id] for id in order], 0.0))[0]


def pace_mps(tool: Tool, tip_m: np.ndarray, weeds: Places, busy_s: float, brake_mps2: float) -> float:
    """The most speed at which each weed has its turn, after `busy_s` more for the present one."""
    if not (queue := sorted(weeds.values(), key=lambda place_m: place_m[0])):
        return math.inf
    stops_mps = math.sqrt(2 * brake_mps2 * max(queue[0][0] - tool.low_m[0] - LAST_M, 0))
    return min(_keeps_up_mps(tool, tip_m, queue, busy_s), stops_mps)


def _keeps_up_mps(tool: Tool, tip_m: np.ndarray, order: Sequence[Sequence[float]], busy_s: float) -> float:
    (from_x_m, from_y_m, _), most_mps = tip_m.tolist(), math.inf
    rear_m, front_m = float(tool.low_m[0]), float(tool.high_m[0])
    overlap_s = 2 * fall_s(tool, float(tool.home_m[2]))
    for x_m, y_m, z_m in order:
        across_m = max(abs(min(x_m, front_m) - from_x_m), abs(y_m - from_y_m))
        busy_s += tool.travel_s(across_m) + stroke_s(tool, z_m) - overlap_s
        most_mps = min(most_mps, max(x_m - rear_m - RESERVE_M, 0) / busy_s)
        from_x_m, from_y_m = min(x_m, front_m), y_m
    return most_mps
