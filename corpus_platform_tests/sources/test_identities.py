from collections import Counter

import xxhash
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.sources.identities import Identities


@given(st.lists(st.lists(st.integers(0, 9))))
def test_an_id_counts_the_equal_records_before_it_in_any_shard(shards):
    identities, seen = Identities(), Counter()
    for shard in shards:
        digests = tuple(xxhash.xxh3_128_digest(bytes([number])) for number in shard)
        for digest, identity in zip(digests, identities.of(digests).to_pylist(), strict=True):
            assert identity == xxhash.xxh3_128_hexdigest(digest, seen[digest])
            seen[digest] += 1
