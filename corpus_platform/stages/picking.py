"""Choosing a few shards to sample from, so that a sample costs the same at any size of corpus."""

from corpus_platform.core.hashing import digest_value
from corpus_platform.stages.graph import Shard


def pick(amounts: dict[Shard, int], count: int, enough: float = 0) -> dict[Shard, int]:
    """`count` of the shards, and more until they have `enough`. Those with more are likelier."""

    def ticket(shard: Shard) -> float:
        return int(digest_value(shard.name), 16) / amounts[shard]

    picked: dict[Shard, int] = {}
    for shard in sorted(filter(amounts.get, amounts), key=ticket):
        if len(picked) >= count and enough <= 0:
            break
        picked[shard] = amounts[shard]
        enough -= amounts[shard]
    return picked
