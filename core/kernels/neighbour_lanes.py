"""The two inner steps of the neighbour search, for 16 queries at once and without a branch.

They are written as LLVM vector code, since numba vectorises only innermost loops and the queries are the
outer one. LLVM splits the vectors to suit any CPU. Every array has one row per axis, or per rank.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


class _Rows:
    """Emits the loads and stores of a 2D array."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self._builder, self._index = builder, context.get_value_type(types.intp)
        self._place = context, builder, kind, context.make_array(kind)(context, builder, value)
        self._vector = ir.VectorType(context.get_value_type(kind.dtype), LANES)

    def _pointer(self, row: Any, column: Any) -> Any:
        indices = [self._index(row) if isinstance(row, int) else row, column]
        return cgutils.get_item_pointer(*self._place, indices, boundscheck=self._place[0].enable_boundscheck)

    def _lanes_pointer(self, row: Any, column: Any) -> Any:
        return self._builder.bitcast(self._pointer(row, column), self._vector.as_pointer())

    def one(self, row: Any, column: Any) -> Any:
        """One entry, in every lane."""
        return _spread(self._builder, self._builder.load(self._pointer(row, column)))

    def load(self, row: Any, column: Any) -> Any:
        return self._builder.load(self._lanes_pointer(row, column), align=4, typ=self._vector)

    def store(self, row: Any, column: Any, lanes: Any) -> None:
        self._builder.store(lanes, self._lanes_pointer(row, column), align=4)


def _spread(builder: Any, value: Any) -> Any:
    int32 = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, int32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(int32, LANES)(None))


def _squared_length(builder: Any, offsets: list[Any]) -> Any:
    total = builder.fmul(offsets[0], offsets[0])
    for offset in offsets[1:]:
        total = builder.fadd(total, builder.fmul(offset, offset))
    return total


def _extreme(builder: Any, which: str, first: Any, second: Any) -> Any:
    """Squares are ordered as their bits are, and an integer min or max need not wait for a comparison."""
    bits = ir.VectorType(ir.IntType(32), LANES)
    signature = ir.FunctionType(bits, (bits, bits))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.s{which}.v{LANES}i32")
    result = builder.call(function, (builder.bitcast(first, bits), builder.bitcast(second, bits)))
    return builder.bitcast(result, first.type)


@intrinsic(prefer_literal=True)
def rank_points(
    _: Any,
    points: Any,
    queries: Any,
    squares: Any,
    nearest: Any,
    block: Any,
    first: Any,
    last: Any,
    axes: Any,
    ranks: Any,
) -> Any:
    """Insert points[first:last] into the sorted neighbours of the queries from `block` on.

    `axes` and `ranks` are constants, so that the lists stay in registers.
    """
    kinds = points, queries, squares, nearest, block, first, last, axes, ranks

    def emit(context: Any, builder: Any, __: Any, values: Any) -> None:
        points, queries, squares, nearest = (_Rows(context, builder, kinds[i], values[i]) for i in range(4))
        block, first, last = values[4:7]
        query = [queries.load(axis, block) for axis in range(axes.literal_value)]
        best = [
            [cgutils.alloca_once_value(builder, rows.load(rank, block)) for rows in (squares, nearest)]
            for rank in range(ranks.literal_value)
        ]
        with cgutils.for_range(builder, last, start=first) as loop:
            offsets = [
                builder.fsub(query[axis], points.one(axis, loop.index)) for axis in range(axes.literal_value)
            ]
            square = _squared_length(builder, offsets)
            index = _spread(builder, builder.trunc(loop.index, ir.IntType(32)))
            entering_square, entering_index = square, index
            for square_slot, index_slot in best:
                held_square, held_index = builder.load(square_slot), builder.load(index_slot)
                closer = builder.fcmp_ordered("<", square, held_square)
                builder.store(_extreme(builder, "min", entering_square, held_square), square_slot)
                builder.store(builder.select(closer, entering_index, held_index), index_slot)
                entering_square = _extreme(builder, "max", square, held_square)
                entering_index = builder.select(closer, held_index, index)
        for rank, slots in enumerate(best):
            squares.store(rank, block, builder.load(slots[0]))
            nearest.store(rank, block, builder.load(slots[1]))

    return types.void(*kinds), emit


@intrinsic
def box_is_near(_: Any, boxes: Any, queries: Any, squares: Any, block: Any, node: Any, rank: Any) -> Any:
    """Whether any query from `block` on is closer to the node's box than to its neighbour of that rank."""
    kinds = boxes, queries, squares, block, node, rank

    def emit(context: Any, builder: Any, __: Any, values: Any) -> Any:
        corners, query, worst = (_Rows(context, builder, kinds[i], values[i]) for i in range(3))
        offsets = []
        for axis in range(3):
            inside = at = query.load(axis, values[3])
            for side, row in ((">", axis), ("<", axis + 3)):
                limit = corners.one(row, values[4])
                inside = builder.select(builder.fcmp_ordered(side, inside, limit), inside, limit)
            offsets.append(builder.fsub(at, inside))
        near = builder.fcmp_ordered("<", _squared_length(builder, offsets), worst.load(values[5], values[3]))
        return builder.icmp_unsigned("!=", builder.bitcast(near, ir.IntType(LANES)), ir.IntType(LANES)(0))

    return types.boolean(*kinds), emit
