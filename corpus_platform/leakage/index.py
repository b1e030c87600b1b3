"""Finding benchmark items in documents.

Each item is covered with n-grams. Where several of an item's own n-grams fall close together in
a document, that stretch is examined for the item. Memory is about 15 bytes per byte of items.
"""

import functools
import re
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import TEXT, byte_lengths, offsets_of, text_batches, whole
from corpus_platform.core.compiled import I64, Bools
from corpus_platform.leakage.letters import Grams, Letters, gram_hashes, tiles
from corpus_platform.leakage.matching import GRAM, MIN_OWN_GRAMS, Entry, make_entry
from corpus_platform.text.units import split_units

HITS = pa.schema(
    {
        "row": pa.int64(),
        "benchmark": pa.string(),
        "item": pa.string(),
        "match": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
    }
)
# A shorter item could stand in any text by chance.
MIN_UNITS = 10
# An n-gram that this many items have is a stock phrase.
_STOCK_ITEMS = 8
_MIN_ANSWER_BYTES = 200
# Long texts are matched in pieces, which finds a part of one and bounds the cost of a look.
_PIECE = re.compile(r".{1,1500}\Z|.{500,1500}(?:\n|[。！？]|[.!?] )|.{1,1000}", re.DOTALL)
# Room for the labels of choices.
_SLACK = 40
_SENTENCE_REACH = 6 * GRAM


def is_checkable(items: pa.Table) -> Bools:
    choices = whole(items["choices"])
    owners = choices.value_parent_indices().to_numpy()
    sizes = np.zeros((2, len(items)))
    for texts, rows in (
        (whole(items["question"]), np.arange(len(items))),
        (choices.flatten(), owners),
    ):
        sizes[0] += np.bincount(rows, np.diff(split_units(texts).offsets), len(items))
        sizes[1] += np.bincount(rows, np.diff(Letters.of(texts).offsets), len(items))
    checkable: Bools = (sizes[0] >= MIN_UNITS) & (sizes[1] >= GRAM)
    return checkable


class Index:
    def __init__(self, items: pa.Table) -> None:
        """`items` are checkable ones."""
        self._names = items.select(["benchmark", "item"])
        owners, self._is_answer, parts = zip(*_entries(items), strict=True)
        self._items = np.array(owners)
        self._parts = offsets_of(np.array([len(own) for own in parts]))
        self._letters = letters = Letters.of(pa.array(chain.from_iterable(parts), TEXT))
        self._sizes = np.diff(letters.offsets[self._parts])
        entry_of_part = np.repeat(np.arange(len(parts)), np.diff(self._parts))
        part_of_gram, self._starts = tiles(letters.offsets, GRAM)
        entries = entry_of_part[part_of_gram]
        self._grams_of = offsets_of(np.bincount(entries, minlength=len(parts)))
        hashes = gram_hashes(letters.data, self._starts, GRAM)
        sharing = self._items_sharing(Grams(hashes, GRAM), self._items[entry_of_part])
        self._is_stock = sharing >= _STOCK_ITEMS
        # An entry made of stock phrases alone is looked for by its rarest ones.
        rarest = np.full(len(parts), sharing.max(initial=0))
        np.minimum.at(rarest, entries, sharing)
        is_seed = ~self._is_stock | (sharing == rarest[entries])
        added, added_entries = self._joined_openings(np.flatnonzero(np.diff(self._grams_of) == 0))
        self._seeds = Grams(np.concatenate([hashes[is_seed], added]), GRAM)
        pairs = np.concatenate([entries[is_seed], added_entries]) + self._seeds.numbers * len(parts)
        seeds, self._postings = np.divmod(_distinct(pairs), len(parts))
        self._postings_of = offsets_of(np.bincount(seeds, minlength=len(self._seeds.keys)))
        counts = np.bincount(self._postings, minlength=len(parts))
        self._half_of_seeds = counts // 2
        self._entry = functools.lru_cache(1 << 14)(self._make_entry)

    def _items_sharing(self, grams: Grams, item_of_part: I64) -> I64:
        numbers, places = grams.find(self._letters)
        items = item_of_part[self._letters.owners(places)]
        distinct = _distinct(numbers * len(self._names) + items) // len(self._names)
        return np.bincount(distinct, minlength=len(grams.keys))[grams.numbers]

    def _joined_openings(self, entries: I64) -> tuple[np.ndarray, I64]:
        """For entries whose parts are all short: how they begin with and without labels."""
        openings, owners = [], []
        for entry in entries.tolist():
            bounds = self._letters.offsets[self._parts[entry] : self._parts[entry + 1] + 1]
            question, *choices = (self._letters.data[a:b].tobytes() for a, b in pairwise(bounds))
            for labels in (b"", b"abcdefghij", b"123456789"):
                joined = question + b"".join(labels[n : n + 1] + c for n, c in enumerate(choices))
                if len(joined) >= GRAM:
                    openings.append(joined[:GRAM])
                    owners.append(entry)
        data = np.frombuffer(b"".join(openings), np.uint8)
        return gram_hashes(data, np.arange(0, len(data), GRAM), GRAM), np.array(owners, np.int64)

    def _make_entry(self, entry: int) -> Entry:
        own = slice(*self._grams_of[entry : entry + 2])
        return make_entry(
            self._letters,
            range(*self._parts[entry : entry + 2]),
            self._starts[own].tolist(),
            self._is_stock[own].tolist(),
            is_answer=self._is_answer[entry],
        )

    def find(self, texts: pa.Array | pa.ChunkedArray) -> pa.Table:
        """`HITS`. `start` and `end` count bytes in the document."""
        hits, first_row = [], 0
        for batch in text_batches(texts):
            hits += [(first_row + row, *rest) for row, *rest in self._hits(Letters.of(batch))]
            first_row += len(batch)
        if not hits:
            return HITS.empty_table()
        rows, items, *rest = zip(*sorted(hits), strict=True)
        return pa.table([rows, *self._names.take(list(items)).columns, *rest], schema=HITS)

    def _hits(self, letters: Letters) -> Iterator[tuple[int, int, str, int, int]]:
        for entry, row, first, last in zip(*self._stretches(letters), strict=True):
            reach = self._sizes[entry] + _SLACK
            start = max(first - reach, letters.offsets[row])
            window = letters.data[start : min(last + reach, letters.offsets[row + 1])].tobytes()
            if found := self._entry(entry).match(window, first - start):
                span = min(start + found.start, first), max(start + found.end, last + GRAM)
                kind = "answer" if self._is_answer[entry] else found.kind
                yield row, int(self._items[entry]), kind, *letters.span_in_text(row, *span)

    def _stretches(self, letters: Letters) -> list[list[int]]:
        """The entry, document, and first and last place of each dense run of an entry's seeds."""
        seeds, places = self._seeds.find(letters)
        firsts = self._postings_of[seeds]
        counts = self._postings_of[seeds + 1] - firsts
        postings = np.repeat(firsts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum())
        places = np.repeat(places, counts)
        order = (self._postings[postings] << 32 | places).argsort()
        postings, places = postings[order], places[order]
        entries, rows = self._postings[postings], letters.owners(places)
        opens = np.ones(len(places), np.bool_)
        opens[1:] = (np.diff(entries) != 0) | (np.diff(rows) != 0)
        opens[1:] |= np.diff(places) > self._sizes[entries[1:]] + _SLACK
        stretches, step = opens.cumsum() - 1, MIN_OWN_GRAMS - 1
        seen = np.bincount(_distinct(stretches << 32 | postings) >> 32)
        heads, tails = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
        # Enough of the whole entry, or a run of seeds as close as those of one sentence.
        is_close = places[step:] - places[:-step] <= _SENTENCE_REACH
        is_dense = np.zeros(len(heads), np.bool_)
        is_dense[stretches[step:][is_close & (stretches[step:] == stretches[:-step])]] = True
        is_dense &= seen >= MIN_OWN_GRAMS
        is_dense |= seen >= self._half_of_seeds[entries[heads]]
        heads, tails = heads[is_dense], tails[is_dense]
        return [own.tolist() for own in (entries[heads], rows[heads], places[heads], places[tails])]


def _distinct(values: I64) -> I64:
    """Several times faster than `np.unique`, which hashes."""
    ordered = np.sort(values)
    distinct: I64 = ordered[np.diff(ordered, prepend=-1) != 0]
    return distinct


def _entries(items: pa.Table) -> Iterator[tuple[int, bool, list[str]]]:
    """Each entry's item, whether it is an answer, and its question followed by its choices."""
    has_answer = byte_lengths(items["answer"]) >= _MIN_ANSWER_BYTES
    columns = items.select(["question", "choices", "answer"]).to_pydict().values()
    for item, (question, choices, answer) in enumerate(zip(*columns, strict=True)):
        *pieces, last = _pieces(question)
        yield from ((item, False, [piece]) for piece in pieces)
        yield item, False, [last, *choices]
        if has_answer[item]:
            yield from ((item, True, [piece]) for piece in _pieces(answer))


def _pieces(text: str) -> list[str]:
    pieces = _PIECE.findall(text) or [""]
    # A short tail would match on its own.
    if len(pieces) > 1 and len(pieces[-1]) < _MIN_ANSWER_BYTES:
        pieces[-2:] = ["".join(pieces[-2:])]
    return pieces
