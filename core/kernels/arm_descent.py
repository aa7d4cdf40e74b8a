"""One damped least-squares descent from a start toward a goal, within the joint limits.

The step is J' (J J' + damping I)^-1 error, so the system is 6 x 6 for any number of joints. The damping
follows the squared error (Chan and Lawrence): short, safe steps far away, and Newton's near the goal.
"""

import math
from typing import NamedTuple

import numpy as np

from .arm_algebra import (
    Frame,
    Triple,
    cross,
    dot,
    plus,
    rotated,
    scaled,
    scratch,
    solve_in_place,
    store,
    triple,
)
from .arm_forward import APPROACH, LOWER, MAX_JOINTS, PER_METRE, PERIODIC, UPPER, forward
from .jit import inlined, routine

POSITION, DIRECTION, POSE = 0, 1, 2  # what is matched: the origin, also the approach axis, or all axes
NOW, BEST, STEP = 0, 1, 2  # rows of the joint values that a descent works on
TURN = 2 * math.pi

_DAMPING = 0.03
_LEAST_DAMPING = 1e-12
_PROGRESS = 0.6  # a step that keeps more of the cost than this has stalled
_OPPOSED = -0.99  # below this cosine, a cross product no longer gives the axis of a turn


class Target(NamedTuple):
    frame: Frame
    approach: Triple
    match: int
    tolerance: float


@inlined
def _turn_to(frame: Frame, approach: Triple, target: Target) -> Triple:
    """The axis of the turn that is left, times 2 sin(angle / 2)."""
    goal = target.frame
    if target.match == POSITION:
        return 0.0, 0.0, 0.0
    if target.match == DIRECTION:
        sine, cosine = cross(approach, target.approach), dot(approach, target.approach)
    else:
        sine = plus(
            plus(cross(frame[0], goal[0]), cross(frame[1], goal[1]), 1.0), cross(frame[2], goal[2]), 1.0
        )
        sine = scaled(sine, 0.5)
        cosine = (dot(frame[0], goal[0]) + dot(frame[1], goal[1]) + dot(frame[2], goal[2]) - 1) / 2
    if cosine > _OPPOSED:
        return scaled(sine, math.sqrt(2 / (1 + cosine)))
    axis = (0.0, 0.0, 0.0)
    for index in range(3):
        # A half turn adds a vector to its image along the axis; it reverses a direction about any normal.
        other = (
            plus(frame[index], goal[index], 1.0) if target.match == POSE else cross(approach, frame[index])
        )
        if dot(other, other) > dot(axis, axis):
            axis = other
    return scaled(axis, math.copysign(math.sqrt(2 * (1 - cosine) / dot(axis, axis)), dot(axis, sine)))


@inlined
def _plan_step(
    table: np.ndarray,
    q: np.ndarray,
    count: int,
    twists: np.ndarray,
    shift: Triple,
    turn: Triple,
    damping: float,
) -> None:
    """Fill q[STEP]. A joint that would pass its limit stops there, and the others make up for it."""
    system = scratch(6, 7)
    held = 0  # a bit per joint
    while True:
        for row in range(6):
            for column in range(6):
                system[row, column] = damping if row == column else 0.0
        system[0, 6], system[1, 6], system[2, 6] = shift
        system[3, 6], system[4, 6], system[5, 6] = turn
        for joint in range(count):
            if not held >> joint & 1:
                for row in range(6):
                    for column in range(6):
                        if row <= column:
                            system[row, column] += twists[joint, row] * twists[joint, column]
        solve_in_place(system)
        force = system[0, 6], system[1, 6], system[2, 6]
        torque = system[3, 6], system[4, 6], system[5, 6]
        held_before = held
        for joint in range(count):
            if held >> joint & 1:
                continue
            linear, angular = triple(twists, joint, 0), triple(twists, joint, 3)
            step = dot(linear, force) + dot(angular, torque)
            wanted = q[NOW, joint] + step
            if not table[joint, LOWER] <= wanted <= table[joint, UPPER]:
                turned = wanted - math.copysign(TURN, step)
                if table[joint, PERIODIC] and table[joint, LOWER] <= turned <= table[joint, UPPER]:
                    step = turned - q[NOW, joint]
                else:
                    step = within_limits(table, joint, wanted) - q[NOW, joint]
                    shift, turn = plus(shift, linear, -step), plus(turn, angular, -step)
                    held |= 1 << joint
            q[STEP, joint] = step
        if held == held_before:
            return


@inlined
def within_limits(table: np.ndarray, joint: int, value: float) -> float:
    return min(max(value, table[joint, LOWER]), table[joint, UPPER])


@routine
def descend(
    table: np.ndarray, target: Target, q: np.ndarray, count: int, patience: int
) -> tuple[float, float, int]:
    """Move q[NOW] toward the target, until it is there or `patience` steps have stalled.

    It ends on the best values that it met, and returns their weighted cost, their plain squared error, and
    the number of stalls.
    """
    tip = len(table) - 1
    per_metre = table[tip, PER_METRE]
    twists = scratch(MAX_JOINTS, 6)
    least_cost, its_error2, caution, stalls = math.inf, math.inf, _DAMPING, 0
    while True:
        frame = forward(table, q, NOW, twists)
        approach = rotated(frame, triple(table, tip, APPROACH))
        shift, turn = plus(target.frame[3], frame[3], -1.0), _turn_to(frame, approach, target)
        distance2, turn2 = dot(shift, shift), dot(turn, turn)
        cost, error2 = distance2 * per_metre * per_metre + turn2, distance2 + turn2
        if error2 < target.tolerance * target.tolerance / 4:  # a margin for other ways to measure it
            return cost, error2, stalls
        stalls += not cost < _PROGRESS * least_cost
        if cost < least_cost:
            least_cost, its_error2, caution = cost, error2, max(caution / 2, _DAMPING)
            for joint in range(count):
                q[BEST, joint] = q[NOW, joint]
        else:
            caution *= 3
        if stalls >= patience:
            for joint in range(count):
                q[NOW, joint] = q[BEST, joint]
            return least_cost, its_error2, stalls
        for joint in range(count):
            store(twists, joint, 0, scaled(triple(twists, joint, 0), per_metre))
            if target.match != POSE:  # a turn that the goal leaves free must cost nothing
                angular = triple(twists, joint, 3)
                tilt = plus(angular, approach, -dot(angular, approach))
                store(twists, joint, 3, scaled(tilt, 1.0 if target.match == DIRECTION else 0.0))
        _plan_step(table, q, count, twists, scaled(shift, per_metre), turn, caution * cost + _LEAST_DAMPING)
        for joint in range(count):
            q[NOW, joint] = within_limits(table, joint, q[NOW, joint] + q[STEP, joint])
