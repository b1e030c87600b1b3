"""Skipping over bytes inside kernels, 32 at a time."""

import functools
from typing import Any

import numpy as np

from corpus_platform.core.compiled import U8, subroutine

_BLOCK = 32

# The lowest and the highest byte of each range.
Ranges = tuple[tuple[int, int], ...]


def byte_ranges(*ranges: bytes) -> Ranges:
    """From single bytes, and from pairs such as `b"az"`."""
    return tuple((each[0], each[-1]) for each in ranges)


@subroutine
def first_in(data: U8, at: int, ranges: Ranges) -> int:
    """The place of the first byte from `at` on that lies in one of the ranges, or the end."""
    while at + _BLOCK <= len(data):
        place: int = _first_in_block(data, at, ranges)
        if place < _BLOCK:
            return at + place
        at += _BLOCK
    while at < len(data):
        for low, high in ranges:
            if low <= data[np.uint64(at)] <= high:
                return at
        at += 1
    return at


class _FirstInBlock:
    """`first_in` for one block, as vector instructions, which Numba finds for no search."""

    @functools.cached_property
    def _numba_type_(self) -> Any:
        import numba.extending
        from numba.core.registry import cpu_target

        def declare(_: Any, data: Any, at: Any, ranges: Any) -> Any:
            return numba.int64(data, numba.int64, ranges), _emit

        intrinsic = numba.extending.intrinsic(declare)
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(intrinsic)


_first_in_block: Any = _FirstInBlock()


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir
    from numba.core.cgutils import unpack_tuple

    data, at, ranges = arguments
    byte, mask = ir.IntType(8), ir.IntType(_BLOCK)
    vector = ir.VectorType(byte, _BLOCK)

    def everywhere(value: Any) -> Any:
        first = builder.insert_element(vector(None), builder.trunc(value, byte), mask(0))
        return builder.shuffle_vector(first, first, ir.VectorType(mask, _BLOCK)(None))

    start = builder.gep(context.make_array(signature.args[0])(context, builder, data).data, [at])
    block, found = builder.load(builder.bitcast(start, vector.as_pointer()), align=1), mask(0)
    for ends in unpack_tuple(builder, ranges):
        low, high = map(everywhere, unpack_tuple(builder, ends))
        inside = builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low))
        found = builder.or_(found, builder.bitcast(inside, mask))
    return builder.zext(builder.cttz(found, ir.IntType(1)(0)), at.type)
