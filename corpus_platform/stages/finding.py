"""What a check reports when it fails."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A check that failed. It is shown and sent to people, so it holds no document's text."""

    check: str
    message: str
    blocking: bool = False
    source: str | None = None
    shards: tuple[str, ...] = ()
    """Empty when it is about the whole source."""
    rule: str | None = None
    language: str | None = None
    rate: float | None = None
    expected: tuple[float, float] | None = None


def some_of(names: Sequence[str], shown: int = 5) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def place_named(source: str, shards: Sequence[str]) -> str:
    within = f", shard{'s' * (len(shards) > 1)} {some_of(shards)}" if shards else ""
    return f"Source `{source}`{within}"
