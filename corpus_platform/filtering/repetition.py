"""Signals of repetition: Gopher's n-gram shares over units, and stuttering within a sentence."""

from typing import Any

import numpy as np

from corpus_platform.core.compiled import I32, I64, U8, U32, U64, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.filtering.words import Measures, ratio
from corpus_platform.text.scanning import first_in
from corpus_platform.text.tables import NEWLINE
from corpus_platform.text.units import Units

LONGEST_TOP_GRAM = 4
LONGEST_GRAM = 10
# A run is a fragment of up to four characters, repeated to at least this length.
MIN_RUN = 8
# Repeats are sought in this many units of a document, about 20 MB, which bounds memory.
MAX_UNITS = 1 << 22
# A sparse table has few collisions, which pays while it fits the first cache.
_CACHED_SLOTS = 1 << 14
_FREE = 2**31 - 1
_ECHO = ((1, 1),)


def measure_repetition(units: Units) -> Measures:
    covered = _repeated_grams(units.hashes, units.starts, units.ends, units.offsets).T
    run_chars, longest_run = _runs(units.points, units.classes, units.point_offsets).T
    return {
        f"{'top' if n <= LONGEST_TOP_GRAM else 'duplicate'}_{n}gram_ratio": ratio(
            covered[n], covered[1]
        )
        for n in range(2, LONGEST_GRAM + 1)
    } | {
        "repeated_fragment_ratio": ratio(run_chars, np.diff(units.point_offsets)),
        "longest_run": longest_run,
    }


@kernel
def _repeated_grams(hashes: U64, starts: I32, ends: I32, offsets: I64) -> I64Matrix:
    """Per document and n, the characters in its top n-gram or in repeats; column 1 is the total.

    An n-gram can repeat only where both (n-1)-grams in it do, so each round reads fewer places.
    """
    covered = np.zeros((len(offsets) - 1, LONGEST_GRAM + 1), np.int64)
    most = 0
    for doc in range(len(covered)):
        most = max(most, min(offsets[doc + 1] - offsets[doc], MAX_UNITS))
    slots = np.empty(max(4 * most, min(32 * most, _CACHED_SLOTS * 2)) + 4, np.int32)
    places, firsts = np.empty(most, np.int32), np.empty(most, np.int32)
    tallies, chars_before = np.empty(most, np.int32), np.empty(most + 1, np.int32)
    grams = np.empty(most, np.uint64)
    for doc in range(len(covered)):
        span = slice(offsets[doc], min(offsets[doc + 1], offsets[doc] + MAX_UNITS))
        words, first_chars, last_chars = hashes[span], starts[span], ends[span]
        total = chars_before[0] = 0
        for unit in range(len(words)):
            total += last_chars[unit] - first_chars[unit]
            chars_before[unit + 1] = total
        covered[doc, 1] = total
        count = _sift_pairs(words, slots.view(np.uint8), firsts, places, grams)
        for n in range(2, LONGEST_GRAM + 1):
            if count < 2:
                break
            _group_grams(words[n - 1 :], places[:count], grams, slots, firsts, tallies)
            if n <= LONGEST_TOP_GRAM:
                covered[doc, n] = _top_gram_chars(places[:count], tallies, chars_before, n)
            else:
                covered[doc, n] = _repeat_chars(places[:count], firsts, chars_before, n)
            count = _keep_extendable(places[:count], grams, firsts, tallies)
    return covered


@subroutine
def _sift_pairs(words: U64, hits: Any, slots: Any, places: Any, grams: Any) -> int:
    """Keep the places of pairs that share their slot. Most pairs are alone, and so occur once."""
    pairs, bits = len(words) - 1, 2
    while 1 << bits < max(4 * pairs, min(32 * pairs, 2 * _CACHED_SLOTS)):
        bits += 1
    for free in range(1 << bits):
        hits[free] = 0
    seconds = words[1:]
    for place in range(pairs):
        slots[place] = (words[place] ^ seconds[place] << np.uint64(1)) >> np.uint64(64 - bits)
    for place in range(pairs):
        hits[np.uint32(slots[place])] = hits[np.uint32(slots[place])] << 1 | 1
    kept = 0
    for place in range(pairs):
        places[np.uint64(kept)], grams[np.uint64(kept)] = place, words[place]
        kept += hits[np.uint32(slots[place])] > 1
    return kept


@subroutine
def _group_grams(
    last_words: U64, places: I32, grams: Any, slots: Any, firsts: Any, tallies: Any
) -> None:
    """Extend each gram by one unit, and find the first gram equal to it and how many are."""
    bits = 2
    while 1 << bits < max(2 * len(places), min(16 * len(places), _CACHED_SLOTS)):
        bits += 1
    for free in range(1 << bits):
        slots[free] = _FREE
    shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    for index in range(len(places)):
        before = grams[index]
        gram = (before ^ before >> np.uint64(31)) * GOLDEN + last_words[np.uint32(places[index])]
        grams[index], tallies[index] = gram, 0
        slot = gram * GOLDEN >> shift
        # A free slot gives the gram itself, so only a collision branches.
        first = min(slots[slot], index)
        while grams[np.uint32(first)] != gram:
            slot = slot + np.uint64(1) & mask
            first = min(slots[slot], index)
        slots[slot] = firsts[index] = first
        tallies[np.uint32(first)] += 1


@subroutine
def _top_gram_chars(places: I32, tallies: I32, chars_before: I32, n: int) -> int:
    top, top_tally = 0, 1
    for index in range(len(places)):
        if tallies[index] > top_tally:
            top, top_tally = places[index], tallies[index]
    chars = top_tally * (chars_before[top + n] - chars_before[top])
    return int(chars if top_tally > 1 else 0)


@subroutine
def _repeat_chars(places: I32, firsts: I32, chars_before: I32, n: int) -> int:
    """Characters in grams that occurred earlier, each character counted once."""
    chars = counted_to = 0
    for index in range(len(places)):
        if firsts[index] != index:
            chars += chars_before[places[index] + n] - chars_before[max(places[index], counted_to)]
            counted_to = places[index] + n
    return chars


@subroutine
def _keep_extendable(places: Any, grams: Any, firsts: I32, tallies: I32) -> int:
    """Keep the places where this gram and the one after it both repeat."""
    kept = 0
    repeats = tallies[firsts[0]] > 1
    for index in range(len(places) - 1):
        next_repeats = tallies[np.uint32(firsts[index + 1])] > 1
        keep = repeats & next_repeats & (places[index + 1] == places[index] + 1)
        places[np.uint64(kept)], grams[np.uint64(kept)] = places[index], grams[index]
        kept += keep
        repeats = next_repeats
    return kept


@kernel
def _runs(points: U32, classes: U8, offsets: I64) -> I64Matrix:
    """Per document, the characters in runs and the longest run. Runs of blanks are layout."""
    found = np.zeros((len(offsets) - 1, 2), np.int64)
    echoes = np.empty(len(points), np.uint8)
    for doc in range(len(found)):
        text, kinds = points[offsets[doc] : offsets[doc + 1]], classes[offsets[doc] :]
        at = counted_to = 0
        own_echoes = echoes[: _mark_echoes(text, echoes)]
        while at + 6 <= len(text):
            echo = first_in(own_echoes, max(at - 5, 0), _ECHO)
            if echo == len(own_echoes):
                break
            at += max(echo - at + 2, 0) // 3 * 3
            # A run holds an aligned window of six in which two characters recur at its period.
            end = at
            for period in range(1, 5):
                here = np.uint64(at)
                there = np.uint64(at + period)
                if (text[here] == text[there]) & (
                    text[here + np.uint64(1)] == text[there + np.uint64(1)]
                ):
                    start, stop = _extend(text, at, period, counted_to)
                    is_blank = kinds[at] <= NEWLINE and kinds[at + 1] <= NEWLINE
                    if stop - start >= max(MIN_RUN, 3 * period):
                        found[doc, 0] += (stop - start) * (not is_blank)
                        found[doc, 1] = max(found[doc, 1], (stop - start) * (not is_blank))
                        end = counted_to = stop
                        break
            at = max(at + 3, end)
    return found


@subroutine
def _mark_echoes(text: U32, echoes: Any) -> int:
    """Mark where four characters recur three or four later, as they do all along any run."""
    count = max(len(text) - MIN_RUN + 1, 0)
    for at in range(count):
        by_three = by_four = np.uint32(0)
        for place in range(4):
            point = text[np.uint64(at + place)]
            by_three |= point ^ text[np.uint64(at + place + 3)]
            by_four |= point ^ text[np.uint64(at + place + 4)]
        echoes[at] = min(by_three, by_four) == 0
    return count


@subroutine
def _extend(text: U32, at: int, period: int, floor: int) -> tuple[int, int]:
    start, stop = at, at + period
    while start > floor and text[start - 1] == text[start - 1 + period]:
        start -= 1
    while stop < len(text) and text[stop] == text[stop - period]:
        stop += 1
    return start, stop
