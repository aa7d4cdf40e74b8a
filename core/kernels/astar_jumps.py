"""Jump-point search (Harabor and Grastien), for grids without costs.

It runs from the goal to the start. Of all shortest routes it follows those that take their diagonal steps
first. Such a route leaves a straight line only at a jump point, so only those are queued. From one, rays
run straight to the next stop, and diagonals run step by step, sending out two rays from each cell. Both are
kept in lists, where each is written whether it is wanted or not, and counted only if it is.
"""

import numpy as np

from .astar_frontier import (
    BATCH,
    COLUMN,
    DIAGONAL,
    FULL_CREDIT,
    MOST_FOUND,
    QUEUED,
    ROW,
    SOURCE,
    STRAIGHT,
    TARGET,
    WIDTH,
    Cell,
    Frontier,
    Heads,
    Longs,
    Table,
    cell_at,
    has_room,
    put,
    signed,
    take,
    unsigned,
)
from .astar_planes import EAST, Planes, bit_at, bits_towards, is_open, pack, steps_to_stop
from .jit import inlined, kernel

_PLACE, _CREDIT, _PARENT = range(3)  # the rows of a list; a place's tag is its heading
_STEPS = np.array((COLUMN, ROW, -COLUMN, -ROW))  # by heading; a diagonal's are its heading's and the next


def jump_route(blocked: np.ndarray, start: Cell, goal: Cell) -> np.ndarray:
    """Both ends must be open."""
    planes = pack(blocked)
    frontier = Frontier((blocked.shape[0] + 2, blocked.shape[1] + 2), goal, start, 1.0)
    # Four times a cell's parent, plus its heading on arrival. Read only where a credit was written.
    parents = np.empty(len(frontier.credits), np.int32)
    diagonals, running = np.zeros((3, MOST_FOUND), np.int64), 0
    while (running := _search(*planes, parents, diagonals, running, *frontier.arrays())) >= 0:
        pass
    return _trace(parents, frontier.state, frontier.credits)


@inlined
def _write(rows: Table, index: int, place: int, credit: int, parent: int) -> None:
    at = unsigned(index)
    rows[_PLACE, at], rows[_CREDIT, at], rows[_PARENT, at] = place, credit, parent


@inlined
def _step(heading: int) -> int:
    return _STEPS[unsigned(heading)]


@inlined
def _branch(
    planes: Planes,
    width: int,
    credits: Longs,
    parents: Heads,
    batch: Longs,
    taken: int,
    rays: Table,
    diagonals: Table,
) -> tuple[int, int]:
    """From each jump point, go ahead and round each wall that has just ended. Counts rays and diagonals."""
    (floor, _, layout), sent, running = planes, 0, 0
    for index in range(taken):
        place = batch[index]
        cell = signed(cell_at(place, width))
        heading, credit = parents[unsigned(cell)] & 3, credits[unsigned(cell)] & -2
        bit, ahead = bit_at(layout, EAST, place), bits_towards(layout, heading)
        _write(rays, sent, place + heading, credit, cell)
        sent += 1
        right, left = (heading + 1) & 3, (heading + 3) & 3
        for side, diagonal in ((right, heading), (left, left)):
            beside = bit + bits_towards(layout, side)
            ended = is_open(floor, beside) & ~is_open(floor, beside - ahead)
            _write(rays, sent, place + side, credit, cell)
            _write(diagonals, running, place + diagonal, credit, cell)
            sent, running = sent + ended, running + ended
    return sent, running


@inlined
def _step_diagonals(
    planes: Planes,
    state: Longs,
    credits: Longs,
    parents: Heads,
    diagonals: Table,
    count: int,
    rays: Table,
    sent: int,
) -> tuple[int, int]:
    """Move each diagonal on by a cell, and send out its rays. Counts rays and remaining diagonals."""
    floor, _, layout = planes
    running, target, length = 0, state[TARGET], state[DIAGONAL]
    for index in range(count):
        heading, parent = diagonals[_PLACE, index] & 3, diagonals[_PARENT, index]
        place, credit = diagonals[_PLACE, index] - heading, diagonals[_CREDIT, index] - length
        turned = (heading + 1) & 3
        bit, one, other = (
            bit_at(layout, EAST, place),
            bits_towards(layout, heading),
            bits_towards(layout, turned),
        )
        clear = is_open(floor, bit + one) & is_open(floor, bit + other) & is_open(floor, bit + one + other)
        place += _step(heading) + _step(turned)
        _write(diagonals, running, place + heading, credit, parent)
        _write(rays, sent, place + heading, credit, parent)
        _write(rays, sent + 1, place + turned, credit, parent)
        sent, running = sent + 2 * clear, running + clear
        if place == target and clear:
            cell = cell_at(place, state[WIDTH])
            if credit > credits[cell]:
                credits[cell], parents[cell] = credit, 4 * parent
    return sent, running


@inlined
def _land_rays(planes: Planes, state: Longs, credits: Longs, parents: Heads, rays: Table, sent: int) -> int:
    """Move each ray to its stop. Keep and count those that reach a jump point by its best way so far."""
    floor, stops, layout = planes
    width, length, landed, kept = state[WIDTH], state[STRAIGHT], 0, 0
    for index in range(sent):
        place = rays[_PLACE, index]
        steps = steps_to_stop(stops, place & 3, bit_at(layout, place & 3, place))
        place += steps * _step(place & 3)
        _write(rays, landed, place, rays[_CREDIT, index] - steps * length, rays[_PARENT, index])
        landed += is_open(floor, bit_at(layout, EAST, place))
    for index in range(landed):
        place, credit = rays[_PLACE, index], rays[_CREDIT, index]
        held = credits[cell_at(place, width)]
        credits[cell_at(place, width)] = max(held, credit)
        _write(rays, kept, place, credit, rays[_PARENT, index])
        kept += credit > held
    for index in range(kept):
        place = rays[_PLACE, index]
        parents[cell_at(place, width)] = 4 * rays[_PARENT, index] + (place & 3)
        rays[_PLACE, index] = place & -4
    return kept


@kernel
def _search(
    floor: Table,
    stops: Table,
    layout: Longs,
    parents: Heads,
    diagonals: Table,
    running: int,
    state: Longs,
    credits: Longs,
    heads: Heads,
    entries: Longs,
) -> int:
    """Gives -1 when the search is over, or the number of running diagonals when `entries` is full."""
    planes, origin = (floor, stops, layout), signed(cell_at(state[SOURCE], state[WIDTH]))
    batch, rays, sent = np.empty(BATCH, np.int64), np.empty((3, MOST_FOUND), np.int64), 0
    if not credits[origin]:  # set out in all eight directions, and let every ray stop at the target
        credits[origin], sent, running = FULL_CREDIT, 4, 4
        for heading in range(4):
            _write(rays, heading, state[SOURCE] + heading, FULL_CREDIT, origin)
            _write(diagonals, heading, state[SOURCE] + heading, FULL_CREDIT, origin)
            bit = bit_at(layout, heading, state[TARGET])
            stops[heading, bit >> 6] |= 1 << (bit & 63)
    while has_room(state, entries):
        if not running:
            if not state[QUEUED]:
                return -1
            taken = take(state, credits, heads, entries, batch)
            sent, running = _branch(planes, state[WIDTH], credits, parents, batch, taken, rays, diagonals)
        sent, running = _step_diagonals(planes, state, credits, parents, diagonals, running, rays, sent)
        kept = _land_rays(planes, state, credits, parents, rays, sent)
        put(state, credits, heads, entries, rays[_PLACE], kept)
        sent = 0
    return running


@kernel
def _trace(parents: Heads, state: Longs, credits: Longs) -> np.ndarray:
    """Every cell from the target to the source. Towards its parent, a cell's straight steps come first."""
    width = state[WIDTH]
    cell, source = signed(cell_at(state[TARGET], width)), signed(cell_at(state[SOURCE], width))
    if not credits[cell]:
        return np.empty((0, 2), np.int64)
    route = np.empty(((FULL_CREDIT + 1 - credits[cell]) // state[STRAIGHT] + 1, 2), np.int64)
    row, column, count = cell // width, cell % width, 1
    route[0, 0], route[0, 1] = row - 1, column - 1
    while cell != source:
        cell = parents[cell] >> 2
        rows, columns = cell // width - row, cell % width - column
        while rows or columns:
            down = np.sign(rows) * (abs(rows) >= abs(columns))
            across = np.sign(columns) * (abs(columns) >= abs(rows))
            row, column, rows, columns = row + down, column + across, rows - down, columns - across
            route[count, 0], route[count, 1], count = row - 1, column - 1, count + 1
    return route[:count]
