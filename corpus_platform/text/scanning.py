"""Looking at bytes inside kernels, 64 at a time, with vector instructions that Numba never finds.

`marks_in(data, at, ranges)` has bit `n` set if `data[at + n]` exists and lies in one of the ranges.
`lowest_mark(marks)` is the place of the lowest set bit, or `BLOCK`. `count_marks` counts them.
`prefetch(row)` asks for the start of an array to be brought into the cache.
"""

import functools
from collections.abc import Callable
from typing import Any

from corpus_platform.core.compiled import U8, subroutine

BLOCK = 64

# The lowest and the highest byte of each range.
Ranges = tuple[tuple[int, int], ...]


def byte_ranges(*ranges: bytes) -> Ranges:
    """From single bytes, and from pairs such as `b"az"`."""
    return tuple((each[0], each[-1]) for each in ranges)


@subroutine
def first_in(data: U8, at: int, ranges: Ranges) -> int:
    """The place of the first byte from `at` on that lies in one of the ranges, or the end."""
    while at < len(data):
        place: int = lowest_mark(marks_in(data, at, ranges))
        if place < BLOCK:
            return at + place
        at += BLOCK
    return len(data)


@subroutine
def marks_below(place: int) -> int:
    """The bits of a block before `place`, which may lie beyond it."""
    return -1 if place >= BLOCK else (1 << place) - 1


class _Instructions:
    """A function of kernels that gives an integer, and is written as LLVM's instructions."""

    def __init__(self, declare: Callable[..., Any]) -> None:
        self._declare = declare

    @functools.cached_property
    def _numba_type_(self) -> Any:
        import numba.extending
        from numba.core.registry import cpu_target

        self._intrinsic = numba.extending.intrinsic(self._declare)  # Numba holds it only weakly.
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(self._intrinsic)


def _signature(*given: Any) -> Any:
    from numba import int64, types

    return int64(*(int64 if isinstance(own, types.Integer) else own for own in given))


def _marks_in(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir
    from numba.core import cgutils

    data, at, ranges = arguments
    byte, lane, marks = ir.IntType(8), ir.IntType(32), at.type
    vector = ir.VectorType(byte, BLOCK)

    def everywhere(value: Any) -> Any:
        first = builder.insert_element(vector(None), builder.trunc(value, byte), lane(0))
        return builder.shuffle_vector(first, first, ir.VectorType(lane, BLOCK)(None))

    array = context.make_array(signature.args[0])(context, builder, data)
    start, left = builder.gep(array.data, [at]), builder.sub(array.nitems, at)
    place = cgutils.alloca_once_value(builder, builder.bitcast(start, vector.as_pointer()))
    present = cgutils.alloca_once_value(builder, marks(-1))
    # The last bytes are copied aside, so that nothing is read past the end.
    with builder.if_then(builder.icmp_signed("<", left, marks(BLOCK)), likely=False):
        left = builder.select(builder.icmp_signed("<", left, marks(0)), marks(0), left)
        aside = cgutils.alloca_once_value(builder, vector(None))
        cgutils.raw_memcpy(builder, aside, start, left, 1)
        builder.store(aside, place)
        builder.store(builder.not_(builder.shl(marks(-1), left)), present)
    block, found = builder.load(builder.load(place), align=1), marks(0)
    for ends in cgutils.unpack_tuple(builder, ranges):
        low, high = map(everywhere, cgutils.unpack_tuple(builder, ends))
        inside = builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low))
        found = builder.or_(found, builder.bitcast(inside, marks))
    return builder.and_(found, builder.load(present))


def _lowest_mark(_context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
    from numba.core.cgutils import false_bit

    return builder.cttz(arguments[0], false_bit)


def _count_marks(_context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir
    from numba.core import cgutils

    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    # For reading, into every level of the data cache.
    given = [builder.bitcast(start, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)
    return cgutils.intp_t(0)


marks_in: Any = _Instructions(lambda _, data, at, ranges: (_signature(data, at, ranges), _marks_in))
lowest_mark: Any = _Instructions(lambda _, marks: (_signature(marks), _lowest_mark))
count_marks: Any = _Instructions(lambda _, marks: (_signature(marks), _count_marks))
prefetch: Any = _Instructions(lambda _, row: (_signature(row), _prefetch))
