"""How near turned boxes come to each other, by separating axes."""

import math

from .jit import Matrix, OutVector, inlined, kernel

CENTRE, HALF, AXES, COLUMNS = 0, 3, 6, 15  # a box is a row: its centre, its half sizes, and its three axes


@inlined
def _along(boxes, box, axis, x, y, z):
    at = AXES + 3 * axis
    return abs(boxes[box, at] * x + boxes[box, at + 1] * y + boxes[box, at + 2] * z)


@inlined
def _gap_off_faces(these, this, those, that, x, y, z):
    """The widest gap along an axis of this box, to one whose centre is at (x, y, z) from its own."""
    widest = -math.inf
    for axis in range(3):
        at = AXES + 3 * axis
        gap = _along(these, this, axis, x, y, z) - these[this, HALF + axis]
        for other in range(3):
            share = _along(those, that, other, these[this, at], these[this, at + 1], these[this, at + 2])
            gap -= share * those[that, HALF + other]
        widest = max(widest, gap)
    return widest


@kernel
def least_gaps(movers: Matrix, shifts: Matrix, fixed: Matrix, gaps: OutVector) -> None:
    """For each shift of the movers, a lower bound on their distance from the fixed boxes."""
    for shift in range(len(shifts)):
        least = math.inf
        for mover in range(len(movers)):
            for box in range(len(fixed)):
                x = movers[mover, CENTRE] + shifts[shift, 0] - fixed[box, CENTRE]
                y = movers[mover, CENTRE + 1] + shifts[shift, 1] - fixed[box, CENTRE + 1]
                z = movers[mover, CENTRE + 2] + shifts[shift, 2] - fixed[box, CENTRE + 2]
                gap = _gap_off_faces(fixed, box, movers, mover, x, y, z)
                if gap < least:
                    least = min(least, max(gap, _gap_off_faces(movers, mover, fixed, box, x, y, z)))
        gaps[shift] = least
