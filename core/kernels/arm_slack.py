"""How much room an arm has left under each geometric rule, at one posture and along a path.

The slacks are one vector: a joint each, the workspace's three axes, a solid each over the table, the
pairs of the arm's own solids, and then every solid against each box in turn.
"""

import math
from typing import Annotated

import numpy as np

from .arm_algebra import Frame, plus, rotated, scaled, scratch, sine_and_cosine, store, triple
from .arm_forward import LOWER, MAX_JOINTS, MULTIPLIER, SLIDES, UPPER, VARIABLE
from .arm_gaps import CENTRE, CLEARS_TABLE, FRAME, HALVES, RADIUS, SOLID_COLUMNS, gap, half_extent
from .jit import Matrix, OutMatrix, OutVector, Vector, array, inlined, kernel, routine

MAX_SOLIDS = 128
# The entries of `rules`. The cylinder is x, y and a radius; each joint's lever follows at the end.
MARGIN, LOW, HIGH, TABLE, CLEARANCE, CYLINDER, HELD_SINK, LEVERS = 0, 1, 4, 7, 8, 9, 12, 13
STRIDE_M = 0.004  # the least that a sweep advances by
GIVE_M = 0.0005  # what a sweep that starts short of its pad may lose

Pairs = Annotated[np.ndarray, array(np.int64, 2)]


@inlined
def _store_frame(frames: np.ndarray, index: int, frame: Frame) -> None:
    for column, vector in enumerate(frame):
        store(frames, index, 3 * column, vector)


@routine
def _measure(
    table: np.ndarray,
    solids: np.ndarray,
    pairs: np.ndarray,
    boxes: np.ndarray,
    rules: np.ndarray,
    q: np.ndarray,
    slacks: np.ndarray,
) -> None:
    frames, placed = scratch(MAX_JOINTS, 12), scratch(MAX_SOLIDS, SOLID_COLUMNS)
    x, y, z, origin = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, 0.0)
    for index in range(len(table)):
        frame = x, y, z, origin
        _store_frame(frames, index, frame)
        x, y = rotated(frame, triple(table, index, 0)), rotated(frame, triple(table, index, 3))
        z = rotated(frame, triple(table, index, 6))
        origin = plus(origin, rotated(frame, triple(table, index, 9)), 1.0)
        if index < len(table) - 1:
            value = table[index, MULTIPLIER] * q[int(table[index, VARIABLE])]
            if table[index, SLIDES]:
                origin = plus(origin, z, value)
            else:
                sine, cosine = sine_and_cosine(value)
                x, y = plus(scaled(x, cosine), y, sine), plus(scaled(y, cosine), x, -sine)
    _store_frame(frames, len(table), (x, y, z, origin))
    for joint in range(len(q)):
        slacks[joint] = min(q[joint] - table[joint, LOWER], table[joint, UPPER] - q[joint]) - rules[MARGIN]
    for axis in range(3):
        slacks[len(q) + axis] = min(origin[axis] - rules[LOW + axis], rules[HIGH + axis] - origin[axis])
    item = len(q) + 3
    for row in range(len(solids)):
        index = int(solids[row, FRAME])
        frame = triple(frames, index, 0), triple(frames, index, 3), triple(frames, index, 6), origin
        for first in range(0, HALVES, 3):
            store(placed, row, first, rotated(frame, triple(solids, row, first)))
        centre = plus(triple(placed, row, CENTRE), triple(frames, index, 9), 1.0)
        store(placed, row, CENTRE, centre)
        for column in range(HALVES, SOLID_COLUMNS):
            placed[row, column] = solids[row, column]
        height_m = centre[2] - half_extent(placed, row, (0.0, 0.0, 1.0)) - solids[row, RADIUS] - rules[TABLE]
        east_m, north_m = centre[0] - rules[CYLINDER], centre[1] - rules[CYLINDER + 1]
        inside_m = rules[CYLINDER + 2] - math.sqrt(east_m * east_m + north_m * north_m)
        sink_m = rules[HELD_SINK] if row == len(solids) - 1 else 0.0
        slack_m = max(height_m - rules[CLEARANCE], min(height_m + sink_m, inside_m))
        slacks[item] = slack_m if solids[row, CLEARS_TABLE] else math.inf
        item += 1
    for pair in range(len(pairs)):
        slacks[item] = gap(placed, pairs[pair, 0], placed, pairs[pair, 1])
        item += 1
    for box in range(len(boxes)):
        for row in range(len(solids)):
            slacks[item] = gap(placed, row, boxes, box) if solids[row, FRAME] else math.inf
            item += 1


@kernel
def measure(
    table: Matrix, solids: Matrix, pairs: Pairs, boxes: Matrix, rules: Vector, q: OutMatrix, slacks: OutMatrix
) -> None:
    """A row of slacks for each row of q."""
    for row in range(len(q)):
        _measure(table, solids, pairs, boxes, rules, q[row], slacks[row])


@kernel
def sweep(
    table: Matrix,
    solids: Matrix,
    pairs: Pairs,
    boxes: Matrix,
    rules: Vector,
    path: Matrix,
    pads: Vector,
    gated: int,
    floors: OutVector,
    q: OutVector,
    slacks: OutVector,
) -> int:
    """The first slack that falls under its floor along the straight pieces of `path`, or -1.

    A floor rises with its slack until it reaches the pad, so an arm that starts short of room may only
    gain it. The first `gated` have no give below zero. No point moves further than its levers allow, so
    each stride can be as long as the least room. `q` and `slacks` are left where the sweep ended.
    """
    row, share = 0, 1.0
    while True:
        for joint in range(len(q)):
            q[joint] = path[row, joint] + (1 - share) * (path[max(row - 1, 0), joint] - path[row, joint])
        _measure(table, solids, pairs, boxes, rules, q, slacks)
        room_m = 1.0
        for item in range(len(slacks)):
            slack = slacks[item]
            if not slack >= floors[item] - 1e-9:
                return item
            floor = min(pads[item], slack - GIVE_M)
            floors[item] = max(floors[item], max(floor, min(slack, 0.0)) if item < gated else floor)
            if item >= len(q):
                room_m = min(room_m, slack)
        if share == 1:
            row, share = row + 1, 0.0
            if row == len(path):
                return -1
        travel_m = 1e-12
        for joint in range(len(q)):
            travel_m += rules[LEVERS + joint] * abs(path[row, joint] - path[row - 1, joint])
        share = min(share + max(room_m, STRIDE_M) / travel_m, 1.0)
