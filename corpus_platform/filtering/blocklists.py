"""Signals from the recipe's block lists."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, replace_rows
from corpus_platform.core.compiled import I64
from corpus_platform.filtering.defaults import Layer
from corpus_platform.filtering.lists import BlockSettings
from corpus_platform.filtering.phrase_index import PhraseIndex
from corpus_platform.filtering.urls import canonical_domain, canonical_url
from corpus_platform.text.units import split_units

# The signal that each list gives.
BLOCK_SIGNALS = {"domains": "blocked_domain", "urls": "blocked_url", "words": "blocked_words"}
_SPELLINGS = pa.list_(pa.large_string())
_SYMBOL = r"[^\pL\pN\pM\pZ\s'’.,，、·_-]|^[^\pL\pN]"
_PLAIN_DOMAIN = r"^[a-z0-9][a-z0-9_.-]*[a-z0-9]$"


def block_bounds(block: BlockSettings) -> Layer:
    return {
        signal: {"max": block.max_words if name == "words" else 0}
        for name, signal in BLOCK_SIGNALS.items()
        if getattr(block, name)
    }


def domain_list(entries: pa.Array) -> pa.Array:
    """Public lists hold millions of domains, nearly all of them spelled plainly already."""
    plain = numbers(pc.match_substring_regex(entries, _PLAIN_DOMAIN))
    odd = np.flatnonzero(~plain | numbers(pc.starts_with(entries, "www.")))
    return replace_rows(entries, odd, [canonical_domain(e) for e in entries.take(odd).to_pylist()])


def url_list(entries: pa.Array) -> pa.Array:
    pages = [canonical_url(entry.removesuffix("*")).lower() for entry in entries.to_pylist()]
    return pa.array(pages, entries.type)


def are_listed(
    urls: pa.ChunkedArray, entries: pa.Array, spellings: Callable[[str], list[str]]
) -> pa.Array:
    """1 where one of a URL's `spellings` is in the list."""
    own = pa.array([spellings(url) if url else [] for url in urls.to_pylist()], _SPELLINGS)
    # The list is only scanned: hashing it again for each shard would cost far more.
    present = entries.filter(pc.is_in(entries, own.values))
    hits = pc.list_parent_indices(own).filter(pc.is_in(own.values, present))
    return pa.array(np.bincount(numbers(hits), minlength=len(urls)).clip(max=1).astype(np.int32))


class BlockedWords:
    """Words match by their units. `$hit` would then match "hit", so symbols match literally."""

    def __init__(self, entries: pa.Array) -> None:
        has_symbols = pc.match_substring_regex(entries, _SYMBOL)
        self._index = PhraseIndex.of(entries.filter(pc.invert(has_symbols)))
        self._literals = "|".join(map(_literal, entries.filter(has_symbols).to_pylist()))

    def count(self, texts: pa.Array) -> I64:
        counts = np.bincount(self._index.find(split_units(texts))[0], minlength=len(texts))
        if self._literals:
            counts += numbers(pc.count_substring_regex(texts, self._literals, ignore_case=True))
        return counts


def _literal(entry: str) -> str:
    start, end = (r"\b" * (char.isascii() and char.isalnum()) for char in (entry[0], entry[-1]))
    return start + re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", entry) + end
