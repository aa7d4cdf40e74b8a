"""Excess green, 2 G - R - B, compared with thresholds 64 pixels at a time."""

from typing import Annotated, Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .bit_images import OutBits
from .jit import array, kernel

_Rows = Annotated[np.ndarray, array(np.uint8, 2)]  # a photo as (height, 3 width)
_WORD, _SHORT = ir.IntType(64), ir.IntType(16)


def _compare(_: Any, octets: Any, first: Any, limits: Any) -> Any:
    """For the 64 pixels from byte `first` on, a word for each limit: excess green is above the first, it is
    above the second, and R - G is above the third.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(octets)(context, builder, arguments[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, builder.add(arguments[1], _WORD(191)), source.nitems)
        address = builder.gep(source.data, [arguments[1]])
        pixels = builder.load(
            builder.bitcast(address, ir.VectorType(ir.IntType(8), 192).as_pointer()), align=1
        )
        shorts, places = ir.VectorType(_SHORT, 64), ir.VectorType(ir.IntType(32), 64)
        red, green, blue = (
            builder.zext(builder.shuffle_vector(pixels, pixels, places(list(range(channel, 192, 3)))), shorts)
            for channel in range(3)
        )
        redness = builder.sub(red, green)
        excess = builder.sub(builder.sub(green, blue), redness)
        words = []
        for values, limit in zip(
            (excess, excess, redness), cgutils.unpack_tuple(builder, arguments[2]), strict=True
        ):
            single = builder.insert_element(shorts(None), builder.trunc(limit, _SHORT), _WORD(0))
            above = builder.icmp_signed(">", values, builder.shuffle_vector(single, single, places(None)))
            words.append(builder.bitcast(above, _WORD))
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.uint64, 3)(octets, types.int64, limits), emit


_above = cast(Any, intrinsic(_compare))


@kernel
def mark_green(
    rows: _Rows, green_above: int, faint_above: int, max_redness: int, green: OutBits, faint: OutBits
) -> None:
    """The thresholds may not be negative, since black pads the end of a row."""
    limits, whole = (green_above, faint_above, max_redness), rows.shape[1] // 192
    tail = np.zeros(192, np.uint8)
    for row in range(len(rows)):
        for word in range(whole):
            strong, weak, red = _above(rows, row * rows.shape[1] + word * 192, limits)
            green[row, word + 1], faint[row, word + 1] = strong & ~red, weak
        rest = rows[row, whole * 192 :]
        for index in range(len(rest)):
            tail[index] = rest[index]
        strong, weak, red = _above(tail, 0, limits)
        green[row, whole + 1], faint[row, whole + 1] = strong & ~red, weak


@kernel
def sample_excess(rows: _Rows, step: int) -> np.ndarray:
    """Excess green, clipped to a byte, at every `step`th row and column."""
    excess = np.empty(((len(rows) - 1) // step + 1, (rows.shape[1] // 3 - 1) // step + 1), np.uint8)
    for row in range(len(excess)):
        line = rows[row * step]
        for column in range(excess.shape[1]):
            at = 3 * step * column
            value = 2 * np.int64(line[at + 1]) - np.int64(line[at]) - np.int64(line[at + 2])
            excess[row, column] = min(max(value, 0), 255)
    return excess
