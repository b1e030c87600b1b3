"""Signals from the recipe's block lists."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, replace_rows
from corpus_platform.filtering.defaults import Layer
from corpus_platform.filtering.lists import BlockSettings
from corpus_platform.filtering.urls import canonical_domain, canonical_url

# The signal that each list gives.
BLOCK_SIGNALS = {"domains": "blocked_domain", "urls": "blocked_url", "words": "blocked_words"}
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


_SPELLINGS = pa.list_(pa.large_string())
