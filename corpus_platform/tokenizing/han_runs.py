"""A shortcut for byte-level BPE vocabularies, such as GPT-2's, that hardly join Han characters.

Their rules take a whole Chinese clause as one word, which no cache has seen and is slow to merge.
But where no token of the vocabulary could span the edge of a character, the character gets the
same tokens wherever it stands. So each run of such characters goes to the library as a single
stand-in, and the stand-in's tokens are then replaced from a table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import offsets_of, text_array, text_buffers
from corpus_platform.core.compiled import I64, U8, U32, Bools, kernel, subroutine
from corpus_platform.text.scanning import byte_ranges, first_in

_FIRST, _LAST = 0x4E00, 0x9FA5
_HAN_LEADS = byte_ranges(b"\xe4\xe9")
# With this second byte, any Han character's first and last bytes make another.
_STAND_IN_MIDDLE = 0xB8
_MAX_JOINED_SHARE = 0.1

# From texts to their ids back to back, and the offsets into those.
EncodeAll = Callable[[pa.Array], tuple[U32, I64]]


@dataclass(frozen=True)
class HanRuns:
    joined: Bools
    """For each pair of bytes, whether some token holds it."""
    widths: I64
    """The bytes of text that each id stands for."""
    spellings: U32
    """Four entries for each character: up to three ids, and their number."""

    @classmethod
    def of(cls, definition: dict[str, Any], vocab_size: int, encode: EncodeAll) -> Self | None:
        """None unless the shortcut is exact for this tokenizer.json, and worth taking."""
        if not _is_plain_byte_level(definition):
            return None
        vocabulary = definition["model"]["vocab"]
        points = np.frombuffer("\0".join(vocabulary).encode("utf-32-le"), np.uint32)
        spelt = _bytes_by_symbol()[points.clip(max=511)]
        symbols = np.flatnonzero(_bytes_by_symbol() >= 0).tolist()
        if not all(chr(symbol) in vocabulary for symbol in symbols):
            return None
        pairs = (spelt[:-1] * 256 + spelt[1:])[(spelt[:-1] >= 0) & (spelt[1:] >= 0)]
        joined = np.bincount(pairs, minlength=1 << 16) > 0
        if joined.reshape(256, 256)[0x80:0xC0, 0xE4:0xEA].mean() > _MAX_JOINED_SHARE:
            return None
        widths = np.zeros(vocab_size, np.int64)
        widths[list(vocabulary.values())] = list(map(len, vocabulary))
        characters = "\n".join(map(chr, range(_FIRST, _LAST + 1))) + "\n"
        ids = encode(pa.array([characters]))[0]
        starts = offsets_of(widths[ids])[:-1]
        owners, spellings = starts // 4, np.zeros((_LAST + 1 - _FIRST, 4), np.uint32)
        spellings[owners, np.arange(len(ids)) - np.searchsorted(owners, owners)] = ids
        spellings[:, 3] = np.bincount(owners) - 1
        return cls(joined, widths, spellings.ravel())

    def encode(self, texts: pa.Array, encode: EncodeAll) -> tuple[U32, I64]:
        data, offsets = text_buffers(texts)
        short, short_offsets, runs = _shorten(data, offsets, self.joined)
        ids, id_offsets = encode(text_array(short, short_offsets))
        if not len(runs):
            return ids, id_offsets
        return _restore(ids, id_offsets, self.widths, runs, data, self.spellings)


def _is_plain_byte_level(definition: dict[str, Any]) -> bool:
    """Words are split by GPT-2's rules, and only merges decide their tokens."""
    model, splitter = definition["model"], definition.get("pre_tokenizer") or {}
    options = ("ignore_merges", "dropout", "continuing_subword_prefix", "end_of_word_suffix")
    return (
        splitter.get("type") == "ByteLevel"
        and splitter.get("use_regex", True)
        and not splitter.get("add_prefix_space")
        and not definition.get("normalizer")
        and "merges" in model
        and not any(map(model.get, options))
        and all(token["special"] for token in definition["added_tokens"])
    )


def _bytes_by_symbol() -> I64:
    """A byte-level vocabulary writes a printable byte as itself, and the others from U+0100 on."""
    printable = np.r_[33:127, 161:173, 174:256]
    others = np.setdiff1d(np.arange(256), printable)
    table = np.full(512, -1)
    table[printable], table[256 : 256 + len(others)] = printable, others
    return table


@subroutine
def _point(data: U8, at: Any) -> Any:
    """Of the three bytes there."""
    first, second, third = (
        data[np.uint64(at)],
        data[np.uint64(at + 1)],
        data[np.uint64(at + 2)],
    )
    return (np.int64(first) & 15) << 12 | (np.int64(second) & 63) << 6 | np.int64(third) & 63


@subroutine
def _stands_alone(data: U8, at: int, start: int, end: int, joined: Bools) -> Any:
    return _is_free_to_the_right(data, at, end, joined) and (
        at == start or not _is_joined(data, at, joined)
    )


@subroutine
def _is_free_to_the_right(data: U8, at: int, end: int, joined: Bools) -> Any:
    return (
        0xE4 <= data[np.uint64(at)] <= 0xE9
        and _FIRST <= _point(data, at) <= _LAST
        and (at + 3 == end or not _is_joined(data, at + 3, joined))
    )


@subroutine
def _is_joined(data: U8, at: int, joined: Bools) -> Any:
    return joined[np.uint64(np.int64(data[np.uint64(at - 1)]) * 256 + data[np.uint64(at)])]


@kernel
def _shorten(data: U8, offsets: I64, joined: Bools) -> tuple[U8, I64, I64]:
    """Also three numbers per run: where its stand-in is, and where it started and ended."""
    out, ends = np.empty(len(data), np.uint8), np.zeros(len(offsets), np.int64)
    runs = np.empty(len(data) // 2 + 3, np.int64)
    size = count = 0
    for row in range(len(offsets) - 1):
        at = start = offsets[row]
        end = offsets[row + 1]
        text = data[:end]
        while at < end:
            if not _stands_alone(data, at, start, end, joined):
                stop = first_in(text, at + 1, _HAN_LEADS)
                for index in range(stop - at):
                    out[np.uint64(size + index)] = data[np.uint64(at + index)]
                size, at = size + stop - at, stop
                continue
            first, at = at, at + 3
            while at < end and _is_free_to_the_right(data, at, end, joined):
                at += 3
            # It has the run's outer bytes, so it is as safe from its neighbours.
            out[size], out[size + 1], out[size + 2] = data[first], data[first + 1], data[at - 1]
            if at - first > 3:
                out[size + 1] = _STAND_IN_MIDDLE
                runs[count], runs[count + 1], runs[count + 2] = size, first, at
                count += 3
            size += 3
        ends[row + 1] = size
    return out[:size], ends, runs[:count]


@kernel
def _restore(
    ids: U32, offsets: I64, widths: I64, runs: I64, data: U8, spellings: U32
) -> tuple[U32, I64]:
    out, ends = np.empty(len(data) + 3, np.uint32), np.zeros(len(offsets), np.int64)
    size = place = run = skip_to = 0
    for row in range(len(offsets) - 1):
        for token in ids[offsets[row] : offsets[row + 1]]:
            if run < len(runs) and place == runs[run]:
                for at in range(runs[run + 1], runs[run + 2], 3):
                    entry = 4 * (_point(data, at) - _FIRST)
                    for index in range(3):
                        out[np.uint64(size + index)] = spellings[np.uint64(entry + index)]
                    size += int(spellings[np.uint64(entry + 3)])
                run, skip_to = run + 3, place + 3
            elif place >= skip_to:
                out[np.uint64(size)] = token
                size += 1
            place += widths[token]
        ends[row + 1] = size
    return out[:size], ends
