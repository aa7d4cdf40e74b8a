"""Inverse kinematics: descents from the seed, then from the stored postures that are most like the goal."""

import math
from typing import Annotated

import numpy as np

from .arm_algebra import Triple, cross, dot, plus, rotated, scaled, scratch, triple
from .arm_descent import BEST, DIRECTION, NOW, POSE, POSITION, TURN, Target, descend, within_limits
from .arm_forward import APPROACH, LOWER, MAX_JOINTS, PER_METRE, PERIODIC, REACH, UNIT, UPPER
from .jit import Field, Matrix, OutMatrix, OutVector, Vector, array, inlined, kernel, routine

# The postures are columns: the tip's weighted position, its approach axis, an axis across that, then q.
POSTURES = 512
FEATURES = 9
FARTHEST = 1e9  # of a goal or a seed
FINEST, COARSEST = 1e-12, 1.0  # of a tolerance

SOLVED, MISSED, BAD_GOAL, BAD_SEED, BAD_TOLERANCE = range(5)

_ANSWER, _HOME = 3, 4  # rows of the joint values, after those of a descent
_ATTEMPTS = (64, 256, 256)  # by what is matched
_FEW_ATTEMPTS = 4  # for a goal beyond the arm's length, only to measure the miss
_SECOND_OPINIONS = 10  # attempts to better a solution that is far from the seed
_NEAR = 0.5  # a solution within this many radians of the seed needs no second opinion
_NEAR_IF_DIRECT = 1.5  # nor does this one, if the descent from the seed never stalled
_AXIS_WEIGHT = 0.45  # in ranking postures, against the weighted position
_SEED_WEIGHT = 0.3
_SKEW = 2e-3  # a rotation matrix written with three decimals passes
_USED = 2**31 - 1

_Goals = Annotated[np.ndarray, array(np.float64, 3)]
_Statuses = Annotated[np.ndarray, array(np.int8, 1, writable=True)]


@inlined
def _read_target(table: np.ndarray, goal: np.ndarray, tolerance: float) -> tuple[Target, bool]:
    """The goal is a 4 x 4 pose, a row with a position, or that and a row with a direction."""
    if len(goal) == 4:
        x, y = (goal[0, 0], goal[1, 0], goal[2, 0]), (goal[0, 1], goal[1, 1], goal[2, 1])
        z, origin = (goal[0, 2], goal[1, 2], goal[2, 2]), (goal[0, 3], goal[1, 3], goal[2, 3])
        twist, bottom = plus(cross(x, y), z, -1.0), triple(goal, 3, 0)
        valid = abs(dot(x, x) - 1) < _SKEW and abs(dot(y, y) - 1) < _SKEW and abs(dot(x, y)) < _SKEW
        valid &= dot(twist, twist) < _SKEW * _SKEW and dot(bottom, bottom) + abs(goal[3, 3] - 1) < 1e-6
        approach, match = rotated((x, y, z, origin), triple(table, len(table) - 1, APPROACH)), POSE
    else:
        x = y = z = (0.0, 0.0, 0.0)
        origin, valid = triple(goal, 0, 0), True
        approach, match = (triple(goal, 1, 0), DIRECTION) if len(goal) == 2 else ((0.0, 0.0, 1.0), POSITION)
    length = math.sqrt(dot(approach, approach))
    valid &= 0 < length < math.inf and dot(origin, origin) < FARTHEST * FARTHEST
    return Target((x, y, z, origin), scaled(approach, 1 / length), match, tolerance), valid


@inlined
def _gap2(postures: np.ndarray, posture: int, first: int, wanted: Triple) -> float:
    x = postures[first, posture] - np.float32(wanted[0])
    y = postures[first + 1, posture] - np.float32(wanted[1])
    z = postures[first + 2, posture] - np.float32(wanted[2])
    return x * x + y * y + z * z


@routine
def _rank(
    table: np.ndarray, postures: np.ndarray, target: Target, seed: np.ndarray, ranks: np.ndarray
) -> None:
    """Give each posture an integer that grows with its unlikeness, and has its index in the low bits."""
    tip = len(table) - 1
    place = scaled(target.frame[3], table[tip, PER_METRE])
    unlikeness = scratch(1, POSTURES).view(np.float32)
    approach_weight = np.float32(0.0 if target.match == POSITION else _AXIS_WEIGHT)
    across = target.frame[1] if abs(table[tip, APPROACH]) > 0.7 else target.frame[0]
    roll_weight = np.float32(_AXIS_WEIGHT if target.match == POSE else 0.0)
    for posture in range(POSTURES):
        unlikeness[0, posture] = (
            _gap2(postures, posture, 0, place)
            + approach_weight * _gap2(postures, posture, 3, target.approach)
            + roll_weight * _gap2(postures, posture, 6, across)
        )
    for joint in range(len(seed)):
        wanted = np.float32(seed[joint] / table[joint, UNIT])
        period = np.float32(TURN * table[joint, PERIODIC])
        for posture in range(POSTURES):
            gap = postures[FEATURES + joint, posture] - wanted
            gap -= period * np.rint(gap * np.float32(1 / TURN))
            unlikeness[0, posture] += np.float32(_SEED_WEIGHT) * gap * gap
    bits = unlikeness.view(np.int32)  # positive floats sort as their bits do
    for posture in range(POSTURES):
        ranks[0, posture] = bits[0, posture] & -POSTURES | posture


@inlined
def _take_likeliest(ranks: np.ndarray) -> int:
    lowest = np.int32(_USED)
    for posture in range(POSTURES):
        lowest = min(lowest, ranks[0, posture])
    ranks[0, lowest & POSTURES - 1] = _USED
    return int(lowest & POSTURES - 1)


@inlined
def _unwind(table: np.ndarray, q: np.ndarray, count: int) -> float:
    """Take whole turns off q[NOW] to bring it nearest to q[_HOME]. Returns their squared distance."""
    distance2 = 0.0
    for joint in range(count):
        value, home = q[NOW, joint], q[_HOME, joint]
        if table[joint, PERIODIC] and abs(value - home) > math.pi:
            value -= TURN * np.rint((value - home) / TURN)
            value += TURN * (int(value < table[joint, LOWER]) - int(value > table[joint, UPPER]))
            if table[joint, LOWER] <= value <= table[joint, UPPER]:
                q[NOW, joint] = value
        distance2 += (q[NOW, joint] - home) * (q[NOW, joint] - home)
    return distance2


@kernel
def search(
    table: Matrix, postures: Field, goal: Matrix, seed: Vector, tolerance: float, answer: OutVector
) -> int:
    """Fill `answer` with a solution, or else with the nearest miss. An empty seed is none."""
    count, tip, seeded = len(answer), len(table) - 1, len(seed) > 0
    target, valid = _read_target(table, goal, tolerance)
    if not valid:
        return BAD_GOAL
    if not FINEST <= tolerance <= COARSEST:
        return BAD_TOLERANCE
    q, ranks = scratch(5, MAX_JOINTS), scratch(1, POSTURES).view(np.int32)
    for joint in range(count):
        if seeded and not abs(seed[joint]) < FARTHEST:
            return BAD_SEED
        home = within_limits(table, joint, seed[joint] / table[joint, UNIT] if seeded else 0.0)
        q[NOW, joint] = q[BEST, joint] = q[_HOME, joint] = answer[joint] = home
    stretch = plus(target.frame[3], triple(table, 0, 9), -1.0)
    too_far = math.sqrt(dot(stretch, stretch)) > table[tip, REACH] + tolerance
    attempts = _FEW_ATTEMPTS if too_far else _ATTEMPTS[target.match]
    least_cost = least_distance2 = math.inf
    attempt = 0 if seeded else 1
    while attempt <= attempts:
        patience = 8 if attempt == 0 else 3 + attempt // 16  # what is left by then converges slowly
        if attempt == 1:
            _rank(table, postures, target, seed, ranks)
        if attempt == attempts and least_distance2 == math.inf:  # the last one refines the nearest miss
            patience = 100
            for joint in range(count):
                q[NOW, joint] = answer[joint]
        elif attempt:
            posture = _take_likeliest(ranks)
            for joint in range(count):
                q[NOW, joint] = within_limits(table, joint, postures[FEATURES + joint, posture])
        cost, error2, stalls = descend(table, target, q, count, patience)
        distance2 = _unwind(table, q, count)
        if error2 < tolerance * tolerance:
            if least_distance2 == math.inf:
                attempts = attempt + _SECOND_OPINIONS if seeded else 0
            better, least_distance2 = distance2 < least_distance2, min(distance2, least_distance2)
        else:
            better, least_cost = least_distance2 == math.inf and cost < least_cost, min(cost, least_cost)
        if better:
            for joint in range(count):
                answer[joint] = q[NOW, joint]
        enough = _NEAR_IF_DIRECT if attempt == stalls == 0 else _NEAR
        if least_distance2 < enough * enough:
            break
        attempt += 1
    for joint in range(count):
        answer[joint] *= table[joint, UNIT]
    return SOLVED if least_distance2 < math.inf else MISSED


@kernel
def search_each(
    table: Matrix,
    postures: Field,
    goals: _Goals,
    seeds: Matrix,
    tolerance: float,
    answers: OutMatrix,
    statuses: _Statuses,
) -> None:
    for index in range(len(goals)):
        statuses[index] = search(table, postures, goals[index], seeds[index], tolerance, answers[index])
