"""Integers beyond 64 bits, which orjson would round. They are ids, and are kept as text."""

import re

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_FEWEST_DIGITS = 19
_LONG_INTEGER = re.compile(rb"[:,\[][ \t\r\n]*+(-?\d{%d,}+)" % _FEWEST_DIGITS)


def has_huge_integer(json: bytes) -> bool:
    """It may be wrong to say yes."""
    return b"0" * _FEWEST_DIGITS in json.translate(_DIGITS_AS_ZEROS) and any(
        isinstance(exact_integer(found[1].decode()), str) for found in _LONG_INTEGER.finditer(json)
    )


def exact_integer(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits
