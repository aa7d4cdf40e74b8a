"""Vectors and frames as tuples, which stay in registers, for the arm's kernels."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import inlined

Triple = tuple[float, float, float]
Frame = tuple[Triple, Triple, Triple, Triple]  # the x, y and z axes, and the origin

_SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(10)))
_COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in reversed(range(11)))


@intrinsic(prefer_literal=True)
def _scratch(_: Any, rows: Any, columns: Any) -> Any:
    shape = [rows.literal_value, columns.literal_value]
    kind = types.Array(types.float64, 2, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        result = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=math.prod(shape))
        sizes = [context.get_constant(types.intp, size) for size in (*shape, 8 * shape[1], 8)]
        context.populate_array(
            result, data=data, shape=sizes[:2], strides=sizes[2:], itemsize=sizes[3], meminfo=None
        )
        return result._getvalue()

    return kind(rows, columns), generate


# An unset matrix of constant size on the caller's stack. It must not outlive that function.
scratch = cast(Callable[[int, int], np.ndarray], _scratch)


@inlined
def triple(rows: np.ndarray, row: int, first: int) -> Triple:
    return rows[row, first], rows[row, first + 1], rows[row, first + 2]


@inlined
def store(rows: np.ndarray, row: int, first: int, a: Triple) -> None:
    rows[row, first], rows[row, first + 1], rows[row, first + 2] = a


@inlined
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def scaled(a: Triple, factor: float) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def plus(a: Triple, b: Triple, factor: float) -> Triple:
    """a + factor b"""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inlined
def rotated(frame: Frame, a: Triple) -> Triple:
    return plus(plus(scaled(frame[0], a[0]), frame[1], a[1]), frame[2], a[2])


@inlined
def sine_and_cosine(angle: float) -> tuple[float, float]:
    """Taylor series about the nearest multiple of pi: no branch, and the same bits on every machine."""
    half_turns = np.rint(angle * (1 / math.pi))
    rest = min(max(angle - half_turns * math.pi, -2.0), 2.0)  # only absurd angles meet the bounds
    sign = 1 - 2 * abs(half_turns - 2 * np.rint(half_turns * 0.5))
    square, sine, cosine = rest * rest, _SINE[0], _COSINE[0]
    for term in range(1, len(_SINE)):
        sine = sine * square + _SINE[term]
    for term in range(1, len(_COSINE)):
        cosine = cosine * square + _COSINE[term]
    return sign * rest * sine, sign * cosine


@inlined
def solve_in_place(system: np.ndarray) -> None:
    """Solve A x = b by Gaussian elimination, for a positive definite 6 x 6 A.

    `system` is [A | b], of which only the upper triangle is read. x replaces b.
    """
    for pivot in range(6):
        system[pivot, pivot] = inverse = 1 / system[pivot, pivot]
        for row in range(6):  # constant bounds let the compiler unroll it all
            for column in range(7):
                if pivot < row <= column:
                    system[row, column] -= system[pivot, row] * inverse * system[pivot, column]
    for row in range(5, -1, -1):
        for column in range(5, -1, -1):
            if column > row:
                system[row, 6] -= system[row, column] * system[column, 6]
        system[row, 6] *= system[row, row]
