"""How near some solids come to others, at each of many places."""

import math

from .arm_gaps import CENTRE, gap
from .jit import Matrix, OutVector, kernel


@kernel
def least_gaps(movers: Matrix, shifts: Matrix, fixed: Matrix, gaps: OutVector) -> None:
    """For each shift of the movers, their least gap to the fixed solids."""
    moved = movers.copy()
    for shift in range(len(shifts)):
        least = math.inf
        for mover in range(len(movers)):
            for axis in range(3):
                moved[mover, CENTRE + axis] = movers[mover, CENTRE + axis] + shifts[shift, axis]
            for solid in range(len(fixed)):
                least = min(least, gap(moved, mover, fixed, solid))
        gaps[shift] = least
