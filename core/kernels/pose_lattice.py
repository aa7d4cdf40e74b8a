"""Hybrid A* over poses, for a short stretch where the body's whole outline matters. Units as in routes.py."""

import heapq
import math

from .jit import Field, Matrix, OutMatrix, kernel
from .routes import outline_gap

X, Y, YAW, COST, PARENT, GUIDE, TURN, NODE = range(8)  # the fields of a node, and its size
HEADINGS = 64
STRAY = 12  # how many steps a pose may lie from the guide
BINS = 3  # poses in the table of those visited, per step
TIGHT_COST = 6.0  # of a step with no gap to spare, beyond its length
TURN_COST, STEER_COST, SPIN_COST = 0.1, 0.15, 2.0


@kernel
def search_poses(
    field: Field,
    outline: Matrix,
    guide: Matrix,
    step: float,
    least_m: float,
    ample_m: float,
    greed: float,
    nodes: OutMatrix,
) -> int:
    """From the first pose of `guide` to its last, which lie a step apart, by arcs and turns in place.

    The outline keeps `least_m` from all walls, and `ample_m` where it can. Gives the node that arrives,
    or -1 if there is none before the rows of `nodes` run out. `greed` weighs the way that is left.
    """
    last, side, notch_rad = len(guide) - 1, 2 * STRAY * BINS + 1, math.tau / HEADINGS
    visited = {0}
    nodes[0, X], nodes[0, Y], nodes[0, YAW] = guide[0, X], guide[0, Y], guide[0, YAW]
    queue, size = [(0.0, 0)], 1
    while queue and size + 7 <= len(nodes):
        node = heapq.heappop(queue)[1]
        x, y, yaw_rad, near = nodes[node, X], nodes[node, Y], nodes[node, YAW], int(nodes[node, GUIDE])
        if near == last:
            return node
        for move in range(7):
            turn, length = (move - 2, step) if move < 5 else (2 * move - 11, 0.0)
            to_rad, midway_rad = yaw_rad + turn * notch_rad, yaw_rad + turn * notch_rad / 2
            to_x, to_y = x + length * math.cos(midway_rad), y + length * math.sin(midway_rad)
            at, off = near, math.inf
            for index in range(max(near - 2, 0), min(near + 3, last) + 1):
                apart = math.sqrt((to_x - guide[index, X]) ** 2 + (to_y - guide[index, Y]) ** 2) / step
                if apart < off:
                    at, off = index, apart
            askew = abs((to_rad - guide[at, YAW] + math.pi) % math.tau - math.pi) / notch_rad
            if off >= STRAY or (at == last and (off > 0.8 or askew > 2.5)):
                continue
            column = round((to_x - guide[at, X]) / step * BINS) + STRAY * BINS
            row = round((to_y - guide[at, Y]) / step * BINS) + STRAY * BINS
            heading = round((to_rad - guide[0, YAW]) / notch_rad) % HEADINGS
            key = ((at * side + row) * side + column) * HEADINGS + heading + 1
            if key in visited:
                continue
            visited.add(key)
            gap_m = outline_gap(field, outline, to_x, to_y, to_rad)
            if gap_m < least_m:
                continue
            cost = 1.0 + TURN_COST * turn * turn + STEER_COST * abs(turn - nodes[node, TURN])
            cost += TIGHT_COST * (max(ample_m - gap_m, 0.0) / (ample_m - least_m)) ** 2
            cost += nodes[node, COST] + (0.0 if length else SPIN_COST)
            nodes[size, X], nodes[size, Y], nodes[size, YAW], nodes[size, COST] = to_x, to_y, to_rad, cost
            nodes[size, PARENT], nodes[size, GUIDE], nodes[size, TURN] = node, at, turn
            heapq.heappush(queue, (cost + greed * (last - at + off / 2 + askew / 4), size))
            size += 1
    return -1
