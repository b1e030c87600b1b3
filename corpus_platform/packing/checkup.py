"""What scans of packed rows come to. Checkups add up, and do not grow with the rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corpus_platform.core.arrays import whole
from corpus_platform.core.compiled import I32, U8
from corpus_platform.packing.health import scan_rows

_OFFENDERS = 5
_SHORTEST = "shortest"
_MEASURES = ("digit_run", "repeat_run", "odd_tokens", "repeated_sentences", _SHORTEST)

Offender = dict[str, Any]


@dataclass
class Checkup:
    used: int = 0
    """A bit for each token id that occurs."""
    totals: Counter[str] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)
    """How many pieces have each length."""
    offenders: dict[str, list[Offender]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: pa.Table, seq_len: int, kinds: U8, widths: I32, batches: int) -> Checkup:
        """Repeats are looked for in the first `batches` batches."""
        found, ids = scan_rows(rows, kinds, widths, batches), whole(rows["doc_ids"]).flatten()
        tokens = int(found["lengths"].sum())
        totals = {"rows": len(rows), "tokens": tokens, "padding": len(rows) * seq_len - tokens}
        for name in ("batches", "sentences", "odd_tokens", "repeated_sentences"):
            totals[name] = int(np.sum(found[name]))
        offenders = {}
        for name in _MEASURES:
            values = found["lengths" if name == _SHORTEST else name]
            worst = np.argsort(values if name == _SHORTEST else -values, kind="stable")[:_OFFENDERS]
            offenders[name] = [
                {"id": ids[row].as_py(), "value": int(values[row])}
                for row in worst.tolist()
                if values[row]
            ]
        lengths, counts = np.unique(found["lengths"], return_counts=True)
        return cls(
            int.from_bytes(np.packbits(found["counts"] > 0).tobytes()),
            Counter(totals),
            Counter(dict(zip(lengths.tolist(), counts.tolist(), strict=True))),
            offenders,
        )

    @classmethod
    def read(cls, contents: Iterable[Any]) -> Checkup:
        """The sum of those that `to_bytes` gave."""
        total = cls()
        for content in contents:
            used, totals, lengths, offenders = orjson.loads(memoryview(content).cast("B"))
            total.add(cls(int(used, 16), Counter(totals), Counter(dict(lengths)), offenders))
        return total

    def to_bytes(self) -> bytes:
        lengths = sorted(self.lengths.items())
        return orjson.dumps([f"{self.used:x}", self.totals, lengths, self.offenders])

    def add(self, other: Checkup) -> None:
        self.used |= other.used
        self.totals.update(other.totals)
        self.lengths.update(other.lengths)
        for name, found in other.offenders.items():
            every = self.offenders.get(name, []) + found
            every.sort(key=lambda offender: offender["value"], reverse=name != _SHORTEST)
            worst: dict[str, Offender] = {}
            for offender in every:
                worst.setdefault(offender["id"], offender)
            self.offenders[name] = list(worst.values())[:_OFFENDERS]

    def figures(self, vocab_size: int) -> dict[str, Any]:
        totals, (lengths, counts) = self.totals, np.array(sorted(self.lengths.items())).T
        below, tokens = counts.cumsum(), totals["tokens"]
        return {
            "tokens": tokens,
            "rows": totals["rows"],
            "piece_tokens": {
                f"p{rank}": int(lengths[np.searchsorted(below, max(1, below[-1] * rank / 100))])
                for rank in (0, 1, 10, 50, 90, 99, 100)
            },
            "vocab_size": vocab_size,
            "coverage": round(self.used.bit_count() / vocab_size, 6),
            "odd_share": round(totals["odd_tokens"] / tokens, 6),
            "padding_share": round(totals["padding"] / (totals["padding"] + tokens), 6),
            "batches": totals["batches"],
            "sentences": totals["sentences"],
            "repeated_sentence_share": round(
                totals["repeated_sentences"] / max(1, totals["sentences"]), 6
            ),
            "offenders": self.offenders,
        }
