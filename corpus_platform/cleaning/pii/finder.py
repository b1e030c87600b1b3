"""Finding personal data in a batch: patterns are tried only around the compiled pass's anchors."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpus_platform.cleaning.pii import anchors
from corpus_platform.cleaning.pii.names import NameModel
from corpus_platform.cleaning.pii.settings import Kind, Span
from corpus_platform.core.arrays import text_buffers
from corpus_platform.core.compiled import I64

# One character for one, so that positions hold. A Chinese comma never groups digits.
_TO_ASCII = (
    {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F) if point != ord("，")}
    | dict.fromkeys([0xA0, 0x3000, 0x2009, 0x200A], ord(" "))
    | dict.fromkeys(range(0x2010, 0x2015), ord("-"))
)
_FOLDABLE = re.compile(f"[{''.join(map(chr, _TO_ASCII))}]+")


class Find(NamedTuple):
    """Positions count bytes in the batch."""

    start: int
    end: int
    row: int
    kind: Kind


class Found(NamedTuple):
    finds: list[Find]
    """In order, and none overlaps another."""
    clock_times: I64


@dataclass(frozen=True)
class Finder:
    kinds: Sequence[Kind] = tuple(Kind)
    name_models: Sequence[NameModel] = ()

    @property
    def finds_names(self) -> bool:
        return bool(self.name_models) and Kind.NAME in self.kinds

    def __call__(self, texts: pa.Array) -> Found:
        data, offsets = text_buffers(texts)
        places = anchors.find_anchors(data, offsets)
        finds = list(_around_anchors(data.data, offsets, places))
        if self.finds_names:
            finds += self._names(texts, offsets)
        return Found(_merged([f for f in finds if f.kind in self.kinds]), places.clock_times)

    def _names(self, texts: pa.Array, offsets: I64) -> Iterator[Find]:
        strings = texts.fill_null("").to_pylist()
        for model in self.name_models:
            for row, spans in enumerate(model.names(strings)):
                yield from _in_bytes(spans, strings[row], int(offsets[row]), row)


@functools.cache
def _detectors() -> dict[int, tuple[Callable[[str, int, int], Iterator[Span]], int, int]]:
    """What looks at each kind of anchor, and how many bytes it needs before and after."""
    # Their patterns take a while to compile, which other commands need not wait for.
    from corpus_platform.cleaning.pii import accounts, addresses, numbers

    return {
        anchors.EMAIL: (accounts.find_email, 192, 192),
        anchors.NUMBER: (numbers.find_numbers, 72, 72),
        anchors.IPV6: (numbers.find_ipv6, 4, 48),
        anchors.STREET: (addresses.find_street, 96, 128),
        anchors.ABROAD: (addresses.find_abroad, 96, 128),
        anchors.HOUSE: (addresses.find_house, 144, 96),
        anchors.HANDLE: (accounts.find_handle, 24, 96),
        anchors.PASSWORD: (accounts.find_password, 16, 256),
        anchors.TOKEN: (accounts.find_token, 16, 4096),
        anchors.PRIVATE_KEY: (accounts.find_private_key, 48, 16384),
    }


def _around_anchors(data: memoryview, offsets: I64, places: anchors.Anchors) -> Iterator[Find]:
    columns = np.stack([*places[:4], offsets[places.docs], offsets[places.docs + 1]], axis=1)
    for anchor, row, start, end, first, last in columns.tolist():
        detect, reach_before, reach_after = _detectors()[anchor]
        left, right = max(start - reach_before, first), min(end + reach_after, last)
        while data[left] & 0xC0 == 0x80:
            left += 1
        text = str(data[left:right], "utf-8", "ignore")
        if text.isascii():
            spans = detect(text, start - left, end - left)
        else:
            at = len(str(data[left:start], "utf-8"))
            folded = _FOLDABLE.sub(_fold, text)
            spans = detect(folded, at, at + len(str(data[start:end], "utf-8")))
        if found := list(spans):
            yield from _in_bytes(found, text, left, row)


def _fold(run: re.Match[str]) -> str:
    return run[0].translate(_TO_ASCII)


def _in_bytes(spans: Iterable[Span], text: str, base: int, row: int) -> Iterator[Find]:
    done = 0
    for kind, start, end in sorted(spans, key=lambda span: span[1]):
        base, done = base + len(text[done:start].encode()), start
        yield Find(base, base + len(text[start:end].encode()), row, kind)


def _merged(finds: list[Find]) -> list[Find]:
    """Finds that overlap become one, of the kind of the first and longest."""
    merged: list[Find] = []
    for find in sorted(finds, key=lambda find: (find.start, -find.end)):
        if not merged or find.start >= merged[-1].end:
            merged.append(find)
        elif find.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=find.end)
    return merged
