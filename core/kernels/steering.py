"""Motions that the safety gate will allow: the room along an arc, and a search for a way out of a squeeze.

Points lie in the base frame. Travel is that of the body's fastest corner, as in the gate. `rules` holds
the gate's stop distance, margin and horizon in metres, and then `Body.shape`.
"""

import heapq
import math

import numpy as np

from .body import RADIUS, corner_speed, free_travel, nearest
from .jit import Matrix, OutMatrix, Vector, helper, kernel

STOP, MARGIN, HORIZON, BODY = range(4)
SPARE_M = 0.015  # room left after a step, as the base never stops just where it should
SWITCH_M = 0.12  # what a change of arc costs
GREED = 2.0  # a quick answer is worth more than the shortest one
CELLS, HEADINGS = 160, 72  # of the table of visited poses
MIN_CELL_M = 0.02
MAX_WORK = 60_000_000  # points looked at, roughly: under 0.2 s
# Linear and angular speeds: turns in place, then straight lines and three sizes of arc in both directions.
SHAPES = np.array(
    [(0, 1), (0, -1), *((way, turn) for way in (1, -1) for turn in (0, 0.3, -0.3, 1.5, -1.5, 4, -4))], float
)


@kernel
def room_along(points: Matrix, rules: Vector, linear: float, angular: float, wanted_m: float) -> float:
    """How far the gate lets the body go along an arc, up to `wanted_m`."""
    stop_m, margin_m, body = rules[STOP], rules[MARGIN], rules[BODY:]
    speed, horizon_m = corner_speed(body, linear, angular), wanted_m + stop_m
    forward, turn = linear / speed, angular / speed
    to_margin_m = free_travel(points, body, forward, turn, margin_m, horizon_m)
    if to_margin_m == 0:  # within the margin: a gentle arc shows only further on that it leaves
        to_margin_m = free_travel(points, body, forward, turn, margin_m, rules[HORIZON])
    if to_margin_m == 0 or to_margin_m >= horizon_m:
        return min(to_margin_m, wanted_m)
    to_contact_m = free_travel(points, body, forward, turn, 0.0, horizon_m)
    return min(to_margin_m, wanted_m if to_contact_m == horizon_m else to_contact_m - stop_m)


@helper
def _still_to_go(targets: np.ndarray, x_m: float, y_m: float, yaw_rad: float, radius_m: float) -> float:
    """The travel to the nearest target, were the body free to slide; 0 within one's tolerances."""
    least_m = math.inf
    for i in range(len(targets)):
        distance_m = math.sqrt((targets[i, 0] - x_m) ** 2 + (targets[i, 1] - y_m) ** 2)
        turn_rad = abs((targets[i, 2] - yaw_rad + math.pi) % math.tau - math.pi)
        least_m = min(
            least_m, max(distance_m - targets[i, 3], 0) + radius_m * max(turn_rad - targets[i, 4], 0)
        )
    return least_m


@helper
def _points_near(
    points: np.ndarray, x_m: float, y_m: float, yaw_rad: float, reach_m: float, out: np.ndarray
) -> int:
    """Write the points within reach of a pose, as seen from it, and count them."""
    cos, sin, count = math.cos(yaw_rad), math.sin(yaw_rad), 0
    for i in range(len(points)):
        dx_m, dy_m = points[i, 0] - x_m, points[i, 1] - y_m
        if dx_m * dx_m + dy_m * dy_m < reach_m * reach_m:
            out[count, 0], out[count, 1] = cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m
            count += 1
    return count


@kernel
def search_moves(points: Matrix, rules: Vector, targets: Matrix, step_m: float, nodes: OutMatrix) -> int:
    """Hybrid A* over short arcs, from the origin to any target (x, y, yaw, tolerance in m, tolerance in rad).

    Each node is a row of (x, y, yaw, cost, parent, shape). Gives the node that arrives, or -1 if the
    rows or the work allowed run out first.
    """
    radius_m = rules[BODY + RADIUS]
    needed_m, cell_m = step_m + min(SPARE_M, step_m / 3), max(MIN_CELL_M, 0.4 * step_m)
    headings = min(HEADINGS, math.ceil(2.2 * math.tau * radius_m / step_m))
    reach_m = radius_m + needed_m + max(rules[STOP], rules[MARGIN])
    near, visited = np.empty((len(points), 2)), np.zeros((CELLS, CELLS, HEADINGS), np.uint8)
    queue, size, work = [(0.0, 0)], 1, 0
    while queue and work < MAX_WORK and size + len(SHAPES) <= len(nodes):
        node = heapq.heappop(queue)[1]
        x_m, y_m, yaw_rad, cost_m = nodes[node, 0], nodes[node, 1], nodes[node, 2], nodes[node, 3]
        if node and _still_to_go(targets, x_m, y_m, yaw_rad, radius_m) == 0:
            return node
        column, row = math.floor(x_m / cell_m) + CELLS // 2, math.floor(y_m / cell_m) + CELLS // 2
        heading = math.floor(yaw_rad / math.tau * headings) % headings
        if not (0 <= column < CELLS and 0 <= row < CELLS) or visited[row, column, heading]:
            continue
        visited[row, column, heading] = 1
        count = _points_near(points, x_m, y_m, yaw_rad, reach_m, near)
        if nearest(near[:count], rules[BODY:])[0] < rules[MARGIN]:
            count = _points_near(points, x_m, y_m, yaw_rad, radius_m + rules[HORIZON], near)
            work += 1000 * count  # within the margin the gate's sweep takes its smallest steps
        work += len(points) + 100 * count
        for shape in range(len(SHAPES)):
            linear, angular = SHAPES[shape, 0], SHAPES[shape, 1]
            if room_along(near[:count], rules, linear, angular, needed_m) < needed_m:
                continue
            duration = step_m / corner_speed(rules[BODY:], linear, angular)
            midway_rad = yaw_rad + angular * duration / 2
            nodes[size, 0] = x_m + linear * duration * math.cos(midway_rad)
            nodes[size, 1] = y_m + linear * duration * math.sin(midway_rad)
            nodes[size, 2] = yaw_rad + angular * duration
            nodes[size, 3] = cost_m + step_m + (SWITCH_M if node and shape != nodes[node, 5] else 0.0)
            nodes[size, 4], nodes[size, 5] = node, shape
            to_go_m = _still_to_go(targets, nodes[size, 0], nodes[size, 1], nodes[size, 2], radius_m)
            heapq.heappush(queue, (nodes[size, 3] + GREED * to_go_m, size))
            size += 1
    return -1
