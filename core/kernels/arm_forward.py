"""Forward kinematics and the Jacobian of a serial chain.

A chain is one table, since each array argument adds to the cost of a call. It has a row per moving
joint and a last one for the tip. Every joint turns about, or slides along, the z axis of its frame.
"""

from typing import Annotated

import numpy as np

from .arm_algebra import (
    Frame,
    cross,
    plus,
    rotated,
    scaled,
    scratch,
    sine_and_cosine,
    store,
    triple,
)
from .jit import Matrix, array, inlined, kernel, routine

MAX_JOINTS = 64

# Columns 0 to 11 hold the row's frame in the one before it: three axes, then the origin.
SLIDES, VARIABLE, MULTIPLIER = 12, 13, 14  # a joint's position is MULTIPLIER * q[VARIABLE]
LOWER, UPPER, PERIODIC = 15, 16, 17  # row i describes q[i]; periodic: adding 2 pi changes nothing
UNIT = 18  # a search counts q[i], and its limits, in multiples of this
APPROACH, PER_METRE, REACH = 12, 15, 16  # the tip's row: its axis, radians worth a metre, the longest stretch
COLUMNS = 19

OutStack = Annotated[np.ndarray, array(np.float64, 3, writable=True)]


@inlined
def _frame_in_row(table: np.ndarray, row: int) -> Frame:
    return triple(table, row, 0), triple(table, row, 3), triple(table, row, 6), triple(table, row, 9)


@routine
def forward(table: np.ndarray, q: np.ndarray, row: int, twists: np.ndarray) -> Frame:
    """The tip's frame at q[row]. `twists` gets the Jacobian's columns as rows: linear, then angular."""
    joints = len(table) - 1
    placed = scratch(MAX_JOINTS, 6)  # each joint's axis and origin
    motion = scratch(3, MAX_JOINTS)  # the joints' positions, and their sines and cosines
    for joint in range(joints):
        motion[0, joint] = table[joint, MULTIPLIER] * q[row, np.uintp(table[joint, VARIABLE])]
    for joint in range((joints + 7) // 8 * 8):  # padded, so that it runs in whole vector registers
        motion[1, joint], motion[2, joint] = sine_and_cosine(motion[0, joint] if joint < joints else 0.0)
    x, y, z, origin = _frame_in_row(table, 0)
    for joint in range(joints):
        store(placed, joint, 0, z)
        store(placed, joint, 3, origin)
        if table[joint, SLIDES]:
            origin = plus(origin, z, motion[0, joint])
        else:
            sine, cosine = motion[1, joint], motion[2, joint]
            x, y = plus(scaled(x, cosine), y, sine), plus(scaled(y, cosine), x, -sine)
        moved, link = (x, y, z, origin), _frame_in_row(table, joint + 1)
        x, y, z = rotated(moved, link[0]), rotated(moved, link[1]), rotated(moved, link[2])
        origin = plus(origin, rotated(moved, link[3]), 1.0)
    filled = 0  # variables are numbered in the order in which the chain meets them
    for joint in range(joints):
        variable = int(table[joint, VARIABLE])
        axis = scaled(triple(placed, joint, 0), table[joint, MULTIPLIER])
        if table[joint, SLIDES]:
            linear, angular = axis, (0.0, 0.0, 0.0)
        else:
            linear, angular = cross(axis, plus(origin, triple(placed, joint, 3), -1.0)), axis
        if variable < filled:
            linear = plus(linear, triple(twists, variable, 0), 1.0)
            angular = plus(angular, triple(twists, variable, 3), 1.0)
        else:
            filled += 1
        store(twists, variable, 0, linear)
        store(twists, variable, 3, angular)
    return x, y, z, origin


@kernel
def evaluate(table: Matrix, q: Matrix, results: OutStack) -> bool:
    """Fill `results` with a 4 x 4 pose or a 6 x n Jacobian per row of `q`. False if q is not finite."""
    twists = scratch(MAX_JOINTS, 6)
    for row in range(len(q)):
        for variable in range(q.shape[1]):
            if not np.isfinite(q[row, variable]):
                return False
        frame = forward(table, q, row, twists)
        for column in range(results.shape[2]):
            if results.shape[1] == 4:
                results[row, 0, column], results[row, 1, column], results[row, 2, column] = frame[column]
                results[row, 3, column] = column == 3
            else:
                for component in range(6):
                    results[row, component, column] = twists[column, component]
    return True
